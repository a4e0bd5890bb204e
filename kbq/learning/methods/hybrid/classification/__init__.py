"""The hybrid for a few hundred categories at most, where every expert can score them all."""
