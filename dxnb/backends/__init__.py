"""The frameworks that run models."""
