"""The architectures of the zoo, untrained."""
