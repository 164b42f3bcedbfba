"""Language models, and the ways to reach them."""
