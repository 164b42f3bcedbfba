"""Cuts clips, hides their text, and checks the result."""
