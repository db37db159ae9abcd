"""Which device TensorFlow computes on, and what that device can do."""

from dxnb.backends.tensorflow.runtime import tf

_FIRST_WITH_TF32 = (8, 0)  # NVIDIA's compute capability: Ampere.


def name() -> str:
    return "GPU" if tf.config.get_visible_devices("GPU") else "CPU"


def uses_tensor_float_32() -> bool:
    """TensorFlow's flag is on for every GPU, also for those that have no such arithmetic."""
    return tf.config.experimental.tensor_float_32_execution_enabled() and any(
        tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0)) >= _FIRST_WITH_TF32
        for gpu in tf.config.get_visible_devices("GPU")
    )
