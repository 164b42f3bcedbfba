"""What all image kinds share. Start at kind.py, and then build.py."""
