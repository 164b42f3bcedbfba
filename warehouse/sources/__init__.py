"""The project's lists of sources: sources.csv, and the playlists and folders that it follows."""
