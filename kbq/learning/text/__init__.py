"""Texts as words and terms."""
