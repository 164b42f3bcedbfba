"""Releases: what they may hold, publishing them, and comparing and checking them."""
