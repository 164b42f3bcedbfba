"""The chest kind: staged questions from radiographs and their masks. Start at kind.py."""
