"""Evaluates models on chest cases, each as one conversation."""
