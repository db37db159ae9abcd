"""How likely each label is wrong, once the mistakes that the model would make by itself are allowed for."""
