"""MLflow mirrors the workspace: one run per source model and per cell, and a summary per method."""
