"""What a model's output ends in, and the logits before that. A saturated softmax has no gradient, and they do."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.backends.records import LossHint
from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Model, Nest, Tensor

_PASSING = ("Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "EnsureShape")
_COMBINING: tuple[str, ...] = (*_PASSING, "AddN", "AddV2", "Sub", "Mul", "RealDiv", "Mean", "Sum", "Maximum", "Minimum")
_COMBINING += ("ConcatV2", "Pack", "StridedSlice")
_CONSTANT = ("Const", "ReadVariableOp")
_BY_OP = {"Softmax": "softmax", "Sigmoid": "sigmoid"}
_UNBOUNDED = {"BiasAdd", "MatMul", "BatchMatMulV2", "Einsum", "Conv2D", "LogSoftmax", "Log", "Tanh"}
_REGRESSING = ("mse", "mae", "mape", "msle", "squared", "absolute", "huber", "cosh", "poisson")
_TINY = 1e-30


def heads(model: Model, outputs: Nest) -> dict[str | int, Any]:
    """The outputs by name, or else by position."""
    if isinstance(outputs, Mapping):
        return dict(outputs)
    parts, names = keras.tree.flatten(outputs), getattr(model, "output_names", None) or []
    return dict(zip(names if len(names) == len(parts) else range(len(parts)), parts, strict=True))


def _last_computed(output: Tensor) -> Tensor:
    while output.op.type in _PASSING:
        output = output.op.inputs[0]
    return output


def _sources(output: Tensor) -> set[str]:
    """The kinds of op whose results are only scaled, summed or joined to make this output."""
    found, seen, waiting = set(), set(), [output.op]
    while waiting:
        if (op := waiting.pop()) not in seen and op.type not in _CONSTANT:
            seen.add(op)
            if op.type in _COMBINING:
                waiting += [part.op for part in op.inputs if part.dtype.is_floating]
            else:
                found.add(op.type)
    return found


def ending(output: Tensor) -> str:
    """One of ENDINGS, by the ops that made it: fused, separate and raw ones alike."""
    if not tf.is_symbolic_tensor(output):
        if (before := internals.logits_of(output)) is None:
            return "unknown"
        return "sigmoid" if np.allclose(tf.sigmoid(before), output, equal_nan=True) else "softmax"
    if kind := _BY_OP.get(_last_computed(output).op.type):
        return kind
    sources = _sources(output)
    return "sigmoids" if sources == {"Sigmoid"} else "linear" if sources & _UNBOUNDED else "unknown"


def logits_behind(output: Tensor, ends_in: str) -> Tensor:
    """Where there is no single softmax or sigmoid to look behind, as in an average of models, it is inverted."""
    if ends_in == "linear":
        return output
    if ending(output) == ends_in:
        return _last_computed(output).op.inputs[0] if tf.is_symbolic_tensor(output) else internals.logits_of(output)
    output = tf.cast(output, tf.float32)
    log = tf.math.log(output + _TINY)
    return log if ends_in == "softmax" else log - tf.math.log(tf.nn.relu(1 - output) + _TINY)


def loss_hint(model: Model, name: str | int, position: int) -> LossHint:
    loss: Any = getattr(model, "loss", None)
    if isinstance(loss, Mapping):
        loss = loss.get(name)
    elif isinstance(loss, list | tuple):
        loss = loss[position] if position < len(loss) else None
    called = str(loss if isinstance(loss, str) else getattr(loss, "name", getattr(loss, "__name__", ""))).lower()
    if "crossentropy" in called or "hinge" in called:
        takes_logits = "hinge" in called or bool(getattr(loss, "from_logits", False))
        return LossHint("multilabel" if "binary" in called else "classify", takes_logits)
    return LossHint("regress" if any(word in called for word in _REGRESSING) else None)
