"""Takes in a published benchmark, and opens a release for repair."""
