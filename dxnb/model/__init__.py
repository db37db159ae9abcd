"""A model as the tools run it: its neurons, its task and its compiled passes."""
