"""The other methods of `kbq train`: simple ones to compare with, and the two published ones."""
