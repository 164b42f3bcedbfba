"""Reads, compares and writes still pictures."""
