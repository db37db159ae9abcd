"""`%dnn_explore`: the stepper, on the side of the kernel."""
