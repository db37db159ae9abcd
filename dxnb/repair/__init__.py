"""Retrain a model on findings, and find polluted labels."""
