"""What every stage shares: the candidate, the decisions that apply to it, and small text helpers."""
