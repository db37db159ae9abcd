"""The kernel's side of `%dnn_excite`."""
