"""TensorFlow's interpreter of .tflite files."""

import os
import warnings
from typing import Any

from dxnb.backends.tensorflow.runtime import tf


def interpreter(content: bytes) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*tf.lite.Interpreter is deprecated")  # dxnb's choice, not the user's.
        return tf.lite.Interpreter(model_content=content, num_threads=os.cpu_count())
