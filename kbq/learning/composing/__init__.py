"""Composes whole headings from main headings and the subdivisions that a catalogue uses."""
