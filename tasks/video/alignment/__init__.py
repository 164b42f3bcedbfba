"""Holds what the narrator says against what the picture does."""
