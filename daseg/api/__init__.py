"""What the command line does, for notebooks. Results are data frames, with scores as fractions.

Each function imports what it needs when it is called, so that `compare` does not wait for torch.
"""
