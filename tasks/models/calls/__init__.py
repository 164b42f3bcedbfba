"""One call to a model: its request, its attempts, its limits and its stored reply."""
