"""What the review app does: storing people's decisions, spot checks and tests."""
