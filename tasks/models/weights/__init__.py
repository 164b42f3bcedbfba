"""Model weights: fetched from the hub once, and converted without PyTorch."""
