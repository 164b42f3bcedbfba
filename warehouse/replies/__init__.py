"""Reads what a model's reply chooses. It lies here because evals.py reads stored replies again with it."""
