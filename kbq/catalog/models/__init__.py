"""Models, from their training data to their pruning."""
