"""The fetch stage: from a line of sources.csv to a video on this machine."""
