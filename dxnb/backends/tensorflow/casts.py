"""Let floats pass where a model would cast them to uint8 or the like, which cuts the gradient."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from dxnb.backends.records import NARROW
from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.patching import Method, Patches
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Model, Nest


class _ThreadState(threading.local):
    """Whether this thread's call keeps its inputs as floats."""

    keeps_floats = False


_thread = _ThreadState()


@contextlib.contextmanager
def kept_as_floats(model: Model) -> Iterator[None]:
    """Around a call. Where the model would cast floats to uint8 or the like, they keep their type and gradient."""
    patches, outer = Patches(), _thread.keeps_floats
    try:
        _thread.keeps_floats = True
        for owner, method in internals.input_casts(model):
            patches.wrap(owner, method, _around_conversion)
        yield
    finally:
        _thread.keeps_floats = outer
        patches.release()


def _around_conversion(_: object, convert: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Nest:
    def kept(given: Any, cast: Any) -> Any:
        if not (_thread.keeps_floats and isinstance(given, tf.Tensor) and given.dtype.is_floating):
            return cast
        return given + tf.stop_gradient(tf.cast(cast, given.dtype) - given) if cast.dtype.name in NARROW else cast

    return keras.tree.map_structure(kept, args[0], convert(*args, **kwargs))
