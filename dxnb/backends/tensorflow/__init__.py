"""What knows TensorFlow and Keras."""
