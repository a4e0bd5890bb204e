"""The default method: a guide made from knowledge, experts made from labels, and a ranker."""
