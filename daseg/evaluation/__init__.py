"""Predictions against a target's labels: the protocols, the scores, and where the errors lie."""
