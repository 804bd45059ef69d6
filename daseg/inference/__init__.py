"""A trained model, its file, and how it turns a photograph into probabilities."""
