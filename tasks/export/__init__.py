"""A release in the formats of other tools, and its clips remade from the sources."""
