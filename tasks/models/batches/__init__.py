"""Models that are not called: their requests leave as files, and their replies come back as files."""
