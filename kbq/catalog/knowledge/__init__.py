"""Entities, and their links to categories."""
