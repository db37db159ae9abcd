"""Reduce one layer's output to its neurons' values and its extremes."""

import functools
import math
from typing import Any

from dxnb.backends.records import LayerValues, Neurons
from dxnb.backends.tensorflow.layer_call import LayerCall
from dxnb.backends.tensorflow.map_reductions import LARGE_MAP, Summary, over_space, summarise
from dxnb.backends.tensorflow.map_shortcuts import implied
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Tensor

_TINY_MAP = 2**9  # Values for each input. Fewer are reduced in place, which costs less than a call.
_VECTOR_WIDTH = 8
_LEAK = 0.25


class OutputReader:
    """Reads the outputs of one pass."""

    def __init__(self, neurons: str, *, with_extremes: bool, with_gradient: bool, default_length: int = 1) -> None:
        self._with_gradient = with_gradient
        self._neurons = neurons
        self._with_extremes = with_extremes
        self._default_length = default_length
        self._summaries: dict[Any, Summary] = {}  # Of the maps in a graph, by `tensor.ref()`.

    def read(self, call: LayerCall, neurons: Neurons) -> LayerValues:
        mask = call.mask()
        is_map = call.output.shape.rank > 2 and neurons.channel_axis == -1 and self._neurons == "channel"
        if is_map and mask is None and _size(call.output) >= _TINY_MAP and not self._with_gradient:
            return self._read_map(call, neurons)
        output = tf.cast((_leaking if self._with_gradient else tf.stop_gradient)(call.output), tf.float32)
        if output.shape.rank == 1:
            output = output[:, None]
        mask = _spread_over(mask, output)
        if self._neurons == "element" or output.shape.rank == 2:
            reading = LayerValues(_rows(output, neurons.width), None if mask is None else _rows(mask, neurons.width))
        else:
            reading = _channel_means(output, mask, neurons)
        if self._with_extremes:
            low = high = output
            if mask is not None:
                low, high = tf.where(mask, output, math.inf), tf.where(mask, output, -math.inf)
            axes = list(range(1, output.shape.rank))
            reading.floor, reading.ceiling = tf.reduce_min(low, axes), tf.reduce_max(high, axes)
        return reading

    def _read_map(self, call: LayerCall, group: Neurons) -> LayerValues:
        means, ends = implied(call.output, self._summaries)
        lacks_ends = self._with_extremes and ends is None
        if means is None or lacks_ends:
            output = tf.cast(tf.stop_gradient(call.output), tf.float32)
            found = summarise(output, with_ends=lacks_ends, default_length=self._default_length)
            means, ends = found.means, found.ends if lacks_ends else ends
            if _size(output) >= LARGE_MAP and not group.squashed and not tf.executing_eagerly():
                # Read while it is in the cache. The next layer can then overwrite it, and needs no buffer of its own.
                with tf.control_dependencies([means]):
                    call.output = tf.identity(call.output)
        if not tf.executing_eagerly():
            self._summaries[call.output.ref()] = Summary(means, ends)
        if ends is None:
            return LayerValues(means)
        axes = self._axes_of_ends
        return LayerValues(means, None, tf.reduce_min(ends, axes), tf.reduce_max(ends, axes))

    @functools.cached_property
    def _axes_of_ends(self) -> Tensor:
        """One constant for all layers. A deep model's first call takes as long as it has ops."""
        return tf.constant([1, 2])


def _leaking(output: Tensor) -> Tensor:
    """The same values, but a ReLU that is off still shows the way to switch it on."""
    if not tf.is_symbolic_tensor(output) or output.op.type not in ("Relu", "Relu6"):
        return output
    below = tf.minimum(output.op.inputs[0], 0)
    return output + _LEAK * (below - tf.stop_gradient(below))


def _size(output: Tensor) -> int:
    """Values for each input. A map of unknown size counts as large."""
    return int(output.shape[1:].num_elements() or LARGE_MAP)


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
    at_once = group.channel_axis == 0 or (group.width % _VECTOR_WIDTH == 0 and _size(output) < LARGE_MAP)
    return LayerValues(tf.reduce_mean(output, axes) if at_once else over_space(tf.reduce_mean, output))
