"""Adversarial attacks, on the same loop as every other search."""
