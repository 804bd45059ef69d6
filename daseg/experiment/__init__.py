"""One job: train a source model, or adapt and score one target."""
