"""The video kind: questions from narrated lessons. Start at kind.py."""
