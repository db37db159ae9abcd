"""Measure a model's robustness, and choose among its tests."""
