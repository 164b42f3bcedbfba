"""Reads the frames and the sound of a video file, at the right times and the right way up."""
