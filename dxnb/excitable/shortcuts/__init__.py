"""Find a small part of the input that decides a class by itself."""
