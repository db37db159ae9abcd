"""Keras 2 files: tf_keras reads them, and the model is built again in Keras 3 and held to Keras 2's outputs."""
