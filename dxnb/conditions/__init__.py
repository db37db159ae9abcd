"""Changes that could really happen to an input, such as rotation, blur or noise. They run in NumPy, on the host."""
