"""The one training loop, and the recipes, batches and augmentation that feed it."""
