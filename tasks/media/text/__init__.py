"""Finds the text that is burned into a picture, and the rectangles that hide it."""
