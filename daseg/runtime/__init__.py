"""How networks run: device, precision, allocator, seeds and the tuned CPU path."""
