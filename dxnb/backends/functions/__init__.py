"""Models that can only be called: functions, scikit-learn's estimators, ONNX sessions and TFLite files."""
