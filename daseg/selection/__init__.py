"""Choosing among adapted models. It may not import `datasets` or `evaluation`, so no target label is in reach."""
