"""Reduce one layer's output to its neurons' values and its extremes.

Reading large feature maps is nearly all that measuring costs, so this is the tuned part.
"""

import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from dxnb.backends.records import LayerValues, Neurons
from dxnb.backends.tensorflow import layer_kinds
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Tensor

# Values for each input. A smaller map stays in the cache, where one reduction costs less than several.
_LARGE_MAP = 2**14
_VECTOR_WIDTH = 8
_LEAK = 0.25

_Ends = tuple[Tensor, Tensor]  # Each channel's least and greatest value.


class _Map(NamedTuple):
    """What is known of each channel of a large feature map."""

    tensor: "weakref.ref[Any]"
    means: Tensor
    ends: _Ends | None


class OutputReader:
    """Reads the outputs of one pass."""

    def __init__(self, neurons: str, *, with_extremes: bool, with_gradient: bool) -> None:
        self._with_gradient = with_gradient
        self._neurons = neurons
        self._with_extremes = with_extremes
        self._maps: dict[int, _Map] = {}  # By the tensor's id.

    def read(self, call: LayerCall, neurons: Neurons) -> LayerValues:
        output = tf.cast((_leaking if self._with_gradient else tf.stop_gradient)(call.output), tf.float32)
        if output.shape.rank == 1:
            output = output[:, None]
        mask = _spread_over(call.mask(), output)
        is_map = output.shape.rank > 2 and neurons.channel_axis == -1 and self._neurons == "channel"
        if is_map and mask is None and _is_large(output) and not self._with_gradient:
            return self._read_large(call, output, neurons)
        if self._neurons == "element" or output.shape.rank == 2:
            reading = LayerValues(_rows(output, neurons.width), None if mask is None else _rows(mask, neurons.width))
        else:
            reading = _channel_means(output, mask, neurons)
        if self._with_extremes:
            low = high = output
            if mask is not None:
                low, high = tf.where(mask, output, math.inf), tf.where(mask, output, -math.inf)
            reading.floor, reading.ceiling = row_extremes(low, high)
        return reading

    def _read_large(self, call: LayerCall, output: Tensor, group: Neurons) -> LayerValues:
        means, ends = self._implied(call, output.shape.rank, group.width)
        read = []
        if means is None:
            read.append(means := _over_space(tf.reduce_mean, output))
        if ends is None and self._with_extremes:
            read += (ends := (_over_space(tf.reduce_min, output), _over_space(tf.reduce_max, output)))
        if read and not group.squashed and not tf.executing_eagerly():
            # Read while it is in the cache. The next layer can then overwrite it, and needs no buffer of its own.
            with tf.control_dependencies(read):
                call.output = tf.identity(call.output)
        self._maps[id(call.output)] = _Map(weakref.ref(call.output), means, ends)
        return LayerValues(means, None, *(row_extremes(*ends) if ends else ()))

    def _implied(self, call: LayerCall, rank: int, width: int) -> tuple[Tensor | None, _Ends | None]:
        """The channels' means and ends, where those of the layer's inputs tell them, and the map need not be read."""
        inputs = keras.tree.flatten(call.inputs)
        sources = [known for part in inputs if (known := self._maps.get(id(part))) and known.tensor() is part]
        if len(sources) != len(inputs) or any(part.dtype != tf.float32 for part in (call.output, *inputs)):
            return None, None
        if type(call.layer) is keras.layers.Add and all(part.shape[1:] == call.output.shape[1:] for part in inputs):
            return tf.add_n([source.means for source in sources]), None
        if (monotone := layer_kinds.monotone_function(call.layer, call.training, rank)) is None:
            return None, None

        def through(*rows: Tensor) -> Tensor:
            return tf.stop_gradient(monotone(tf.reshape(tf.stack(rows, 1), [-1, *[1] * (rank - 3), len(rows), width])))

        is_affine, ends = isinstance(call.layer, keras.layers.BatchNormalization), None
        if sources[0].ends:
            both = through(*sources[0].ends)
            ends = _over_space(tf.reduce_min, both), _over_space(tf.reduce_max, both)
        return tf.reshape(through(sources[0].means), [-1, width]) if is_affine else None, ends


def _leaking(output: Tensor) -> Tensor:
    """The same values, but a ReLU that is off still shows the way to switch it on."""
    if not tf.is_symbolic_tensor(output) or output.op.type not in ("Relu", "Relu6"):
        return output
    below = tf.minimum(output.op.inputs[0], 0)
    return output + _LEAK * (below - tf.stop_gradient(below))


def row_extremes(low: Tensor, high: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each input's least and greatest value, as columns. The greatest is taken from `high`, if that is given."""
    axes = list(range(1, low.shape.rank))
    ends = tf.reduce_min(low, axes, keepdims=True), tf.reduce_max(low if high is None else high, axes, keepdims=True)
    return _rows(ends[0], 1), _rows(ends[1], 1)


def _is_large(output: Tensor) -> bool:
    return (output.shape[1:].num_elements() or _LARGE_MAP) >= _LARGE_MAP


def _over_space(reduce: Callable[..., Tensor], output: Tensor) -> Tensor:
    """An axis at a time combines long contiguous rows, which on a CPU is up to three times faster than all at once."""
    while output.shape.rank > 2:
        output = reduce(output, 1)
    return output


def _spread_over(mask: Tensor | None, output: Tensor) -> Tensor | None:
    if mask is None or not mask.shape.is_compatible_with(output.shape[: mask.shape.rank]):
        return None
    mask = tf.cast(mask, tf.bool)[(..., *[None] * (output.shape.rank - mask.shape.rank))]
    return tf.broadcast_to(mask, tf.shape(output))


def _rows(tensor: Tensor, width: int) -> Tensor:
    return tensor if tensor.shape.rank == 2 else tf.reshape(tensor, [-1, width])


def _channel_means(output: Tensor, mask: Tensor | None, group: Neurons) -> LayerValues:
    rank = output.shape.rank
    axes = list(range(2, rank) if group.channel_axis == 0 else range(1, rank - 1))
    if mask is not None:
        counts = tf.reduce_sum(tf.cast(mask, tf.float32), axes)
        return LayerValues(tf.math.divide_no_nan(tf.reduce_sum(tf.where(mask, output, 0.0), axes), counts), counts > 0)
    at_once = group.channel_axis == 0 or (group.width % _VECTOR_WIDTH == 0 and not _is_large(output))
    return LayerValues(tf.reduce_mean(output, axes) if at_once else _over_space(tf.reduce_mean, output))
