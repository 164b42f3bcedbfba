"""Work that publishes nothing: plans and pilots."""
