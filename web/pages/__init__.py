"""The review app's pages, and the routes that serve their media."""
