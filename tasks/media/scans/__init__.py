"""Splits a video into scenes, and finds the ultrasound scan in each."""
