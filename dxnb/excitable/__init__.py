"""DeepSensor: the Shapley game, its estimators, and the searches that maximise excitable neurons."""
