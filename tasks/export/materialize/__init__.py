"""Remakes clips from their sources."""
