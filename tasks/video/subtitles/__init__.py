"""Reads subtitle files and transcripts."""
