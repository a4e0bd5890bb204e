"""Keeps a library in step with the catalogues that it is connected to."""
