"""Gives the clips of a set one length and the same masks, so that neither tells their answers."""
