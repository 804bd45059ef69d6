"""Expand a request into jobs, and run those that are not done."""
