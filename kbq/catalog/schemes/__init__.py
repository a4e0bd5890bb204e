"""Subject schemes and their categories."""
