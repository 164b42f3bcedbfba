"""Finds the patient and the split of each row of a user's table, in its columns or its paths."""
