"""Networks, and the contract that lets the training loop and the methods treat them alike."""
