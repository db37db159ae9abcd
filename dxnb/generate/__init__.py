"""Test generation: one batched search loop, and the parts that plug into it."""
