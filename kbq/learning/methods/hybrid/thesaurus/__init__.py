"""The hybrid for thousands of concepts, where each source looks up a few dozen for a paper."""
