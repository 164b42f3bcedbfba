"""llama.cpp, which serves the models that are named `local/…`."""
