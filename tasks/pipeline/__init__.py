"""What a kind of benchmark fills in: its declaration (kind.py) and the stages of its build (build.py)."""
