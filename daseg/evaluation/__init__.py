"""Scoring: the only layer that sees a target's labels."""
