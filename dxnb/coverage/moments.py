"""The sums and ends behind a profile, which add up over batches and over shards."""

import functools

import numpy as np

from dxnb.backends.records import Structure
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array, Model, Tensor
from dxnb.coverage.collector import Variables, allocate
from dxnb.coverage.signals import Signals
from dxnb.model.activations import Activations
from dxnb.model.forward import FusedPass, kept_pass
from dxnb.model.layout import Layout

Moments = dict[str, Array]

_N_RETURNED = 4
_ENDS = {"low": np.minimum, "high": np.maximum}


def blank(layout: Layout) -> Variables:
    sums = {name: np.zeros(layout.size, np.float64) for name in ("count", "sum", "sum_of_squares")}
    ends = {"low": np.full(layout.size, np.inf, np.float32), "high": np.full(layout.size, -np.inf, np.float32)}
    return allocate([{**sums, **ends, "n_inputs": np.zeros((), np.int64), "n_unsound": np.zeros((), np.int64)}])


def summing_pass(model: Model, structure: Structure, layout: Layout) -> FusedPass:
    """It takes in a batch, and returns the values of its first few inputs."""
    return kept_pass(model, structure, layout, "profile", functools.partial(_update, layout))


def read(variables: Variables) -> Moments:
    return {name: variable.numpy() for name, variable in variables[0].items()}


def joined(ours: Moments, theirs: Moments) -> Moments:
    return {name: _ENDS.get(name, np.add)(part, theirs[name]) for name, part in ours.items()}


def _update(layout: Layout, activations: Activations, variables: Variables) -> Tensor:
    state, signals = variables[0], Signals(activations, layout)
    # In float64, the plain sums give the variance to better than float32 can hold it.
    values = tf.cast(tf.where(signals.valid, activations.values, 0.0), tf.float64)
    added = {
        "count": tf.reduce_sum(tf.cast(signals.valid, tf.float64), 0),
        "sum": tf.reduce_sum(values, 0),
        "sum_of_squares": tf.reduce_sum(tf.square(values), 0),
        "n_unsound": tf.math.count_nonzero(~signals.sound_inputs),
        "n_inputs": tf.size(signals.sound_inputs, tf.int64),
    }
    ends = {"low": tf.minimum(state["low"], signals.lowest), "high": tf.maximum(state["high"], signals.highest)}
    # Whatever can run out of memory comes first, so that a batch that is tried again counts once.
    with tf.control_dependencies([*added.values(), *ends.values()]):
        for name, amount in added.items():
            state[name].assign_add(amount, read_value=False)
        for name, end in ends.items():
            state[name].assign(end, read_value=False)
    return values[: tf.minimum(_N_RETURNED, tf.size(signals.sound_inputs))]
