"""Turn TensorFlow's errors into dxnb's."""

import contextlib
from collections.abc import Iterator

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.errors import Error, OutOfMemory, summarize_error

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
def explained(batch_size: int) -> Iterator[None]:
    """Around a graph that runs the models on a search's inputs."""
    try:
        with noticing_full_memory(batch_size):
            yield
    except tf.errors.OpError as error:
        raise Error(f"x fails on its way through the models: {summarize_error(error)}. Narrow the domain.") from None
