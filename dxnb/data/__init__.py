"""Read users' inputs and labels in batches, and lay a domain over them."""
