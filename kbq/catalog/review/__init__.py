"""People's decisions on papers."""
