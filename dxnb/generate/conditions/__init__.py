"""The search under `Conditions`: a few parameters, moved without a gradient."""
