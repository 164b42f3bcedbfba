"""Comparing, checking and tidying releases."""
