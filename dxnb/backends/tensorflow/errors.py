"""Turn TensorFlow's errors into dxnb's."""

import contextlib
from collections.abc import Iterator

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.errors import ModelError, OutOfMemory, summarize_error

_FAILED_COPY = "Dst tensor is not initialized"  # The device had no room for an input.


@contextlib.contextmanager
def noticing_full_memory(n_rows: int | None = None) -> Iterator[None]:
    """Raise OutOfMemory for each of TensorFlow's ways to say so."""
    try:
        yield
    except tf.errors.ResourceExhaustedError:
        raise OutOfMemory(n_rows) from None
    except tf.errors.InternalError as error:
        if _FAILED_COPY in error.message:
            raise OutOfMemory(n_rows) from None
        raise


@contextlib.contextmanager
def translating(n_rows: int | None = None) -> Iterator[None]:
    """Raise OutOfMemory or ModelError in place of TensorFlow's own errors."""
    try:
        with noticing_full_memory(n_rows):
            yield
    except tf.errors.OpError as error:
        raise ModelError(summarize_error(error)) from error
