"""Keras models as TFLite files."""

import contextlib
import io
import warnings

from dxnb.backends.tensorflow.runtime import keras, tf


def to_tflite(model, calibration=None, dtype=tf.int8, batch_size=1):
    """With inputs to calibrate on, it is quantised throughout, its own inputs and outputs too."""
    inputs = keras.Input(model.input_shape[1:], batch_size=batch_size)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(inputs, model(inputs)))
        if calibration is not None:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([row[None]] for row in calibration)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = dtype
        return converter.convert()
