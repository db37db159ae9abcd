"""Run a model on the workers of a Dask cluster."""
