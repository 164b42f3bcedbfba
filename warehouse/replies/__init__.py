"""What a reply says. This lies beside evals/, since stored replies are read again when these rules change."""
