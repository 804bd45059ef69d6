"""The commands behind every published figure. Each writes a file in `results/`."""
