"""Papers, their identities, labels and collections."""
