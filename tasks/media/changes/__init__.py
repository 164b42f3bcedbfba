"""Measures what changes in a scan: its knobs, its modes and the probe."""
