"""Measures of a segmentation, on NumPy arrays."""
