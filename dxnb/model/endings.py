"""What a model's output ends in, and the logits before that. A saturated softmax has no gradient, and they do."""

from collections.abc import Mapping
from typing import Any

from dxnb import checks
from dxnb.errors import Error
from dxnb.model.runtime import Model, Nest, Tensor, keras, tf

_PASSING = ("Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "EnsureShape")
_BY_OP = {"Softmax": "softmax", "Sigmoid": "sigmoid"}
_BY_OP |= dict.fromkeys(("BiasAdd", "MatMul", "Einsum", "AddV2", "LogSoftmax"), "linear")
_REGRESSING = ("mse", "mae", "mape", "msle", "squared", "absolute", "huber", "cosh", "poisson")
_TINY = 1e-30


def head(model: Model, outputs: Nest, output: str | int | None) -> Tensor:
    """The one output that `output=` names."""
    if isinstance(outputs, Mapping):
        heads = dict(outputs)
    else:
        parts = keras.tree.flatten(outputs)
        names = getattr(model, "output_names", None) or []
        heads = dict(zip(names if len(names) == len(parts) else range(len(parts)), parts, strict=True))
    if len(heads) == 1:
        return next(iter(heads.values()))
    if isinstance(output, str | int) and output in heads:
        return heads[output]
    if isinstance(output, int) and 0 <= output < len(heads):
        return list(heads.values())[output]
    raise Error(
        f"output={checks.brief(output)}, but model {model.name!r} has the outputs {list(heads)}. Pass one of them."
    )


def _last_computed(output: Tensor) -> Tensor:
    while output.op.type in _PASSING:
        output = output.op.inputs[0]
    return output


def ending(output: Tensor) -> str:
    """ "softmax", "sigmoid", "linear" or "unknown", by the op that made it: fused, separate and raw ones alike."""
    return _BY_OP.get(_last_computed(output).op.type, "unknown") if tf.is_symbolic_tensor(output) else "unknown"


def logits(output: Tensor, ends_in: str) -> Tensor:
    """`ends_in` may come from the values, as for an average of softmaxes. Then the function is inverted."""
    if ends_in == "linear":
        return output
    if ending(output) == ends_in:
        return _last_computed(output).op.inputs[0]
    output = tf.cast(output, tf.float32)
    log = tf.math.log(output + _TINY)
    return log if ends_in == "softmax" else log - tf.math.log(tf.nn.relu(1 - output) + _TINY)


def task_of_loss(model: Model) -> str | None:
    """What the loss that a model was compiled with says of it."""
    loss: Any = getattr(model, "loss", None)
    if not loss or isinstance(loss, Mapping | list | tuple):
        return None
    name = str(loss if isinstance(loss, str) else getattr(loss, "name", getattr(loss, "__name__", ""))).lower()
    if "crossentropy" in name or "hinge" in name:
        return "multilabel" if "binary" in name else "classify"
    return "regress" if any(word in name for word in _REGRESSING) else None
