"""From candidates to a release."""
