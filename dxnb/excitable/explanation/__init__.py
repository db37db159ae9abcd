"""Integrated gradients: where in an input the model looks."""
