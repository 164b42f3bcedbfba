"""Reads other people's benchmarks, so that the gate can judge them."""
