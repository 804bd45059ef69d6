"""Files to arrays and back: the one place where pictures are decoded."""
