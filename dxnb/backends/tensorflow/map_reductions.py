"""Reduce a feature map to its channels' means and ends. This is most of what measuring costs.

On a CPU, XLA does that two to three times faster than TensorFlow's kernels, even where the model runs without it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from dxnb.backends.tensorflow import devices, internals
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Tensor

LARGE_MAP = 2**14  # Values for each input.
# XLA compiles again for each batch length, so it gets only these. Any other runs on the kernels.
_USUAL_LENGTHS = (*(2**power for power in range(11)), 10, 20, 24, 48, 50, 96, 100, 200, 250, 500, 1000)
_LEAST_FOR_XLA = 2**18  # Values in a batch's map. With fewer, the call costs more than it saves.
_LONGEST_AXIS = 256  # Along a longer one, XLA's sums and the kernels' differ by more than a profile's guards.
_FIRST_FAST_XLA = (2, 22)  # In TensorFlow 2.20, its reductions are several times slower than the kernels.


class Summary(NamedTuple):
    """What is known of a map whose channels come last."""

    means: Tensor | None  # (inputs, channels)
    ends: Tensor | None  # (inputs, 2, channels): the least and the greatest value, in either order.


def summarise(output: Tensor, *, with_ends: bool, default_length: int) -> Summary:
    """`default_length` is that of dxnb's own batches for this model."""
    size = output.shape[1:].num_elements()
    may_use_xla = size is not None and max(output.shape[1:-1]) <= _LONGEST_AXIS and _xla_is_faster()
    lengths = frozenset((*_USUAL_LENGTHS, default_length) if may_use_xla else ())
    graph = _shared_graph(output.shape.rank, with_ends, lengths, is_small=(size or LARGE_MAP) < LARGE_MAP)
    means, ends = graph(output)
    means.set_shape([output.shape[0], output.shape[-1]])
    if with_ends:
        ends.set_shape([output.shape[0], 2, output.shape[-1]])
    return Summary(means, ends)


def over_space(reduce: Callable[..., Tensor], output: Tensor) -> Tensor:
    """An axis at a time combines long contiguous rows, which on a CPU is up to three times faster than all at once."""
    while output.shape.rank > 2:
        output = reduce(output, 1)
    return output


def _xla_is_faster() -> bool:
    """For the reductions alone: in a graph that XLA compiles whole, there is nothing to choose."""
    version = tuple(map(int, tf.version.VERSION.split(".")[:2]))
    is_compiled = internals.in_xla(tf.compat.v1.get_default_graph())
    return version >= _FIRST_FAST_XLA and tf.test.is_built_with_xla() and devices.name() == "CPU" and not is_compiled


@functools.cache
def _shared_graph(rank: int, with_ends: bool, xla_lengths: frozenset[int], *, is_small: bool) -> Callable[..., Any]:
    """One for the maps of all layers and sizes, so that its ops are traced and optimised once."""
    reads = _in_one_read if is_small and with_ends else functools.partial(_in_separate_reads, with_ends=with_ends)
    compiled = tf.function(reads, autograph=False, jit_compile=True)

    def reduce(output: Tensor) -> Any:
        if not xla_lengths:
            return _on_kernels(output, with_ends)
        is_usual = tf.reduce_any(tf.shape(output, tf.int64)[0] == sorted(xla_lengths))
        return tf.cond(
            is_usual & (tf.size(output, tf.int64) >= _LEAST_FOR_XLA),
            lambda: _from_sums(output, *compiled(output)),
            lambda: _on_kernels(output, with_ends),
        )

    function = tf.function(reduce, autograph=False, experimental_attributes={"_noinline": True})
    with tf.init_scope():
        graph: Callable[..., Any] = function.get_concrete_function(tf.TensorSpec([None] * rank))
    return graph


def _on_kernels(output: Tensor, with_ends: bool) -> Summary:
    means = over_space(tf.reduce_mean, output)
    if not with_ends:
        return Summary(means, None)
    return Summary(means, tf.stack([over_space(tf.reduce_min, output), over_space(tf.reduce_max, output)], 1))


def _in_separate_reads(output: Tensor, with_ends: bool) -> list[Tensor]:
    """XLA hands each to a library, which on a large map is as fast as one read, and leaves nothing to compile."""
    axes = list(range(1, output.shape.rank - 1))
    ends = [tf.reduce_min(output, axes), tf.reduce_max(output, axes)] if with_ends else []
    return [tf.reduce_sum(output, axes), *ends]


def _in_one_read(output: Tensor) -> list[Tensor]:
    """For a small map, whose axes are short enough for XLA to unroll."""

    def combine(total: Tensor, low: Tensor, high: Tensor, *other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return total + other[0], tf.minimum(low, other[1]), tf.maximum(high, other[2])

    parts = [output] * 3
    for axis in reversed(range(1, output.shape.rank - 1)):
        parts = internals.reduce_together(parts, [0.0, math.inf, -math.inf], axis, combine)
    return parts


def _from_sums(output: Tensor, sums: Tensor, *ends: Tensor) -> Summary:
    means = sums / tf.cast(tf.reduce_prod(tf.shape(output)[1:-1]), tf.float32)
    # Unlike the kernels, XLA's minimum and maximum pass over a NaN.
    return Summary(means, tf.where(tf.math.is_nan(sums)[:, None], math.nan, tf.stack(ends, 1)) if ends else None)
