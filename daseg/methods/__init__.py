"""Adaptation methods: one file each, on the contract in `base` and the tools in `context`."""
