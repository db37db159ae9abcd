"""A pad to draw an input on."""
