"""From stored results to comparisons and statistics."""
