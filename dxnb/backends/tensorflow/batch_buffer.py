"""Let small batches wait on the device, and measure them together.

An update is some seventy small ops, which cost about as much for 32 inputs as for 256.
"""

from collections.abc import Callable

from dxnb.backends.tensorflow.compile import Traced
from dxnb.backends.tensorflow.internals import plain_variable
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Nest, Tensor

_ROWS_PER_UPDATE = 512
_MOST_BATCHES = 32
_MOST_COLUMNS = 2048  # A wider row costs more to copy than waiting saves.


class BatchBuffer:
    def __init__(self, consume: Callable[[Nest], None]) -> None:
        self._consume = consume
        with tf.init_scope():
            self._waiting = plain_variable(tf.zeros([0]), shape=[None])
        self._widths: Nest | None = None
        self._n_batches, self._due = 0, 1
        self._take = Traced(self._measure)

    def add(self, parts: Nest) -> bool:
        """Inside a graph, set aside a nest of (inputs, width) matrices. False if they cannot wait."""
        widths = tf.nest.map_structure(lambda part: None if part is None else part.shape[1], parts)
        if self._widths not in (None, widths) or sum(_present(widths)) > _MOST_COLUMNS:
            return False
        self._widths = widths
        rows = tf.reshape(tf.concat(_present(parts), 1), [-1])
        self._waiting.assign(tf.concat([self._waiting, rows], 0), read_value=False)
        return True

    def after_batch(self) -> None:
        self._n_batches += 1
        if self._n_batches >= self._due:
            self.clear()

    def clear(self) -> None:
        """Measure all that is waiting."""
        n_batches, self._n_batches = self._n_batches, 0
        if self._widths and (n_values := self._waiting.value().shape[0]):
            self._take()
            n_rows = n_values // sum(_present(self._widths))
            self._due = min(_ROWS_PER_UPDATE * n_batches // n_rows, _MOST_BATCHES)

    def _measure(self) -> None:
        widths = _present(self._widths)
        parts = iter(tf.split(tf.reshape(self._waiting, [-1, sum(widths)]), widths, 1))
        self._waiting.assign(tf.zeros([0]), read_value=False)
        self._consume(tf.nest.map_structure(lambda width: width and next(parts), self._widths))


def _present(nest: Nest) -> list[Tensor]:
    return [part for part in tf.nest.flatten(nest) if part is not None]
