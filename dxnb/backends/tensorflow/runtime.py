"""TensorFlow and Keras, imported on first use so that results open without them."""

import functools
import importlib
import os
import sys
from types import ModuleType
from typing import Any

from dxnb.backends.starting import quiet_start
from dxnb.backends.tensorflow.nvidia import warn_of_unused_gpu
from dxnb.core.errors import Error


def _refuse_backend(backend: str) -> None:
    if backend != "tensorflow":
        raise Error(
            f"Keras runs on the {backend!r} back end, and dxnb needs TensorFlow. Set the environment "
            "variable KERAS_BACKEND=tensorflow before importing Keras, then restart the kernel."
        )


@functools.cache
def start() -> None:
    """Import TensorFlow, and have it take GPU memory only as it needs it."""
    if "keras" not in sys.modules:
        _refuse_backend(os.environ.get("KERAS_BACKEND") or "tensorflow")
    with quiet_start():
        tensorflow = importlib.import_module("tensorflow")
        backend = importlib.import_module("keras").backend.backend()
    _refuse_backend(backend)
    if not (gpus := tensorflow.config.list_physical_devices("GPU")):
        warn_of_unused_gpu()
    try:
        for gpu in gpus:
            tensorflow.config.experimental.set_memory_growth(gpu, True)
    except (RuntimeError, ValueError):
        pass  # The user's code reached the GPU first, and its settings stand.


class _Deferred:
    """Stands for a module until one of its attributes is read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Tools that inspect a module must not start TensorFlow.
            raise AttributeError(attribute)
        start()
        module: ModuleType = importlib.import_module(self._name)
        self.__dict__[attribute] = value = getattr(module, attribute)
        return value


tf: Any = _Deferred("tensorflow")
keras: Any = _Deferred("keras")
