"""Measures of a segmentation. NumPy only."""
