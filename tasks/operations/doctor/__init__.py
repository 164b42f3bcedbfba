"""Checks of the machine and the project. None of them spends anything or uses the network."""
