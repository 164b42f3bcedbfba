"""Twins: a confirmed change and the same clip backwards. The rule is in docs/picture.md."""
