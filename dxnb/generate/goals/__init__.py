"""What a search looks for: a failure, a successful attack or a covered neuron."""
