"""Let small batches wait on the device, and measure them together.

An update is some seventy small ops, which cost about as much for 32 inputs as for 256.
"""

from collections.abc import Callable

from dxnb.backends.tensorflow.compile import Compiled, batch_spec
from dxnb.backends.tensorflow.internals import plain_variable
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core import nests
from dxnb.core.types import Nest

_ROWS_PER_UPDATE = 512
_MOST_BATCHES = 32
_MOST_COLUMNS = 2048  # A wider row costs more to copy than waiting saves.


class BatchBuffer:
    """Rows that wait in one variable, until there are enough for `consume`."""

    def __init__(self, consume: Callable[[Nest], None]) -> None:
        self._consume = consume
        with tf.init_scope():
            self._waiting = plain_variable(tf.zeros([0]), shape=[None])
        self._template: Nest | None = None  # Like what waits, with a spec in the place of each matrix.
        self._n_batches, self._due = 0, 1
        self._take = Compiled(self._measure)

    def add(self, parts: Nest) -> bool:
        """Inside a graph, set aside a nest of (inputs, width) matrices. False if they cannot wait."""
        template = nests.map_structure(batch_spec, parts)
        if self._template not in (None, template) or sum(_widths(template)) > _MOST_COLUMNS:
            return False
        self._template = template
        rows = tf.reshape(tf.concat(list(filter(tf.is_tensor, nests.flatten(parts))), 1), [-1])
        self._waiting.assign(tf.concat([self._waiting, rows], 0), read_value=False)
        return True

    def after_batch(self) -> None:
        self._n_batches += 1
        if self._n_batches >= self._due:
            self.clear()

    def clear(self) -> None:
        """Measure all that is waiting."""
        n_batches, self._n_batches = self._n_batches, 0
        if self._template and (n_values := self._waiting.value().shape[0]):
            self._take()
            n_rows = n_values // sum(_widths(self._template))
            self._due = min(_ROWS_PER_UPDATE * n_batches // n_rows, _MOST_BATCHES)

    def _measure(self) -> None:
        widths = _widths(self._template)
        parts = iter(tf.split(tf.reshape(self._waiting, [-1, sum(widths)]), widths, 1))
        self._waiting.assign(tf.zeros([0]), read_value=False)
        filled = [next(parts) if isinstance(it, tf.TensorSpec) else it for it in nests.flatten(self._template)]
        self._consume(nests.pack_as(self._template, filled))


def _widths(template: Nest) -> list[int]:
    return [part.shape[1] for part in nests.flatten(template) if isinstance(part, tf.TensorSpec)]
