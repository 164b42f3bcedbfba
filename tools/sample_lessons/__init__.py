"""Simulates and renders the lessons in samples/. It is for maintainers, and is not installed."""
