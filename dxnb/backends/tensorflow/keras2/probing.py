"""A Keras 2 model run layer by layer on made-up inputs, to learn what each layer must give."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tf_keras

from dxnb.backends.tensorflow.keras2.screening import Unreadable
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.errors import summarize_error
from dxnb.core.types import Layer, Model, Nest, Tensor

Node = Any  # One call of a Keras 2 layer in its model's graph.
_FREE_SIZES = 32, 96, 256  # For axes of any length. A deep network shrinks a small image to nothing.
_RANGES = (-4, 4), (0, 2), (0, 0)


class Call(NamedTuple):
    """The arguments and the outputs of one call of a Keras 2 layer."""

    args: Nest
    kwargs: dict[str, Any]
    outputs: Nest


class Probe(NamedTuple):
    """One run of a Keras 2 model, with every layer's call."""

    inputs: Nest
    outputs: Nest
    calls: dict[Node, Call]


def run_graph(model: Model, inputs: Nest, apply: Callable[[Node, Nest, dict[str, Any]], Nest]) -> Nest:
    """The model's outputs, with `apply(node, args, kwargs)` in the place of each layer."""
    values = dict(zip(map(id, model.inputs), tf.nest.flatten(inputs), strict=True))

    def filled(structure: Nest) -> Nest:
        return tf.nest.map_structure(lambda part: values.get(id(part), part), structure)

    waiting = list(model.outputs)
    while waiting:  # Recursion would overflow on a deep network.
        if id(waiting[-1]) in values:
            waiting.pop()
            continue
        node = waiting[-1].node
        if missing := [tensor for tensor in node.keras_inputs if id(tensor) not in values]:
            waiting += missing
        else:
            outputs = apply(node, filled(node.call_args), filled(node.call_kwargs))
            values.update(zip(map(id, tf.nest.flatten(node.outputs)), tf.nest.flatten(outputs), strict=True))
    return filled(model.output)


def probe(model: Model) -> Probe:
    """On the first inputs that give finite outputs, or else on any that the model takes."""
    has_free_axis = any(None in tensor.shape[1:].as_list() for tensor in model.inputs)
    takes_indices = any(isinstance(part, tf_keras.layers.Embedding) for part in model.submodules)
    results: list[Probe | Unreadable] = []
    for size, (low, high) in itertools.product(_FREE_SIZES if has_free_axis else [0], _RANGES[takes_indices:]):
        try:
            results.append(found := _recorded(model, _made_up(model, size, low, high)))
        except Unreadable as error:
            results.append(error)
            continue
        if all(np.isfinite(part).all() for part in tf.nest.flatten(found.outputs) if part.dtype.is_floating):
            return found
    best = next((result for result in results if isinstance(result, Probe)), results[-1])
    if isinstance(best, Unreadable):
        raise best
    return best


def _made_up(model: Model, free_size: int, low: int, high: int) -> Nest:
    random = np.random.default_rng(0)
    n_rows = 1 if all(tensor.shape.rank > 3 for tensor in model.inputs) else 3  # Every layer's output is kept.

    def like(tensor: Tensor) -> Tensor:
        shape = [tensor.shape[0] or n_rows, *(size or free_size for size in tensor.shape[1:])]
        if tensor.dtype == tf.string:
            return tf.fill(shape, "the")
        values = random.uniform(low, high, shape)
        if len(shape) in (2, 3) and shape[1] > 2:  # Padding at either end, so that masks matter.
            values[0, -2:] = values[-1, :1] = 0
        return tf.cast(values, tensor.dtype)

    return tf.nest.map_structure(like, model.input)


def _recorded(model: Model, inputs: Nest) -> Probe:
    calls: dict[Node, Call] = {}

    def run_inner(inner: Model, given: Nest) -> Nest:
        pairs = zip(tf.nest.flatten(given), inner.inputs, strict=True)
        return run_graph(inner, [it if it.dtype == own.dtype else tf.cast(it, own.dtype) for it, own in pairs], apply)

    def apply(node: Node, args: Nest, kwargs: dict[str, Any]) -> Nest:
        layer, kwargs = node.layer, {**kwargs, "training": False}  # Or it may be random, or move its statistics.
        if isinstance(layer, tf_keras.Model):
            return run_inner(layer, args[0])
        if isinstance(layer, tf_keras.layers.TimeDistributed) and isinstance(layer.layer, tf_keras.Model):
            run_inner(layer.layer, tf.nest.map_structure(lambda steps: steps[:, 0], args[0]))
        try:
            outputs = run_on_cpu(layer, args, kwargs, like=layer)
        except Exception as error:
            raise Unreadable(layer.name, f"does not run in Keras 2 on a CPU: {summarize_error(error)}") from None
        calls.setdefault(node, Call(args, kwargs, outputs))
        return outputs

    model.reset_states()
    return Probe(inputs, run_graph(model, inputs, apply), calls)


def run_on_cpu(function: Callable[..., Nest], args: Nest, kwargs: dict[str, Any], *, like: Layer) -> Nest:
    """A GPU rounds by more than a wrong layer may differ. `like` is the Keras 2 layer or model that this stands for."""
    # On many CPUs, only XLA has kernels for channels that come first.
    needs_xla = any(getattr(part, "data_format", None) == "channels_first" for part in (like, *like.submodules))
    with tf.device("/CPU:0"), keras.StatelessScope():  # So Keras 3's layers keep no trace of the run.
        return (tf.function(function, jit_compile=True) if needs_xla else function)(*args, **kwargs)


def agree(found: Nest, expected: Nest, tolerance: float) -> bool:
    """Whether each output is within this share of its largest value. Half precision gets more room."""
    found, expected = tf.nest.flatten(found), tf.nest.flatten(expected)
    if [tuple(part.shape) for part in found] != [tuple(part.shape) for part in expected]:
        return False
    for ours, theirs in zip(found, expected, strict=True):
        if not theirs.dtype.is_floating:
            if not np.array_equal(ours, theirs):
                return False
            continue
        share = max(tolerance, 0.05) if theirs.dtype.size < 4 else tolerance
        ours, theirs = (keras.ops.cast(part, "float32").numpy() for part in (ours, theirs))
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        if not np.allclose(ours, theirs, rtol=0, atol=share * largest + 1e-7, equal_nan=True):
            return False
    return True
