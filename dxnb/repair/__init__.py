"""Retraining, polluted data, robustness and prioritising."""
