"""What a scheduled run tells people."""
