"""Work out a feature map's summary from those of the maps that it was made from, so that it need not be read.

The rules go by the ops in the graph and not by a layer's class, so they hold for any layer that is made of these.
"""

from collections.abc import Mapping
from typing import Any

from dxnb.backends.tensorflow.map_reductions import Summary
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Tensor

_UNKNOWN = Summary(None, None)
_MOST_STEPS = 3  # Batch normalisation is a product and a sum, and an activation may follow in the same layer.


def implied(tensor: Tensor, known: Mapping[Any, Summary], steps: int = _MOST_STEPS) -> Summary:
    """As much as follows from the summaries in `known`, which is keyed by `tensor.ref()`."""
    if tensor.ref() in known:
        return known[tensor.ref()]
    if not (steps and tf.is_symbolic_tensor(tensor) and tensor.dtype == tf.float32):
        return _UNKNOWN
    op = tensor.op
    if op.type not in ("Relu", "Relu6", "LeakyRelu", "Mul", "AddV2") or op.inputs[0].shape[1:] != tensor.shape[1:]:
        return _UNKNOWN
    source = implied(op.inputs[0], known, steps - 1)
    if op.type in ("Mul", "AddV2"):
        return _through_arithmetic(op, source)
    return Summary(None, None if source.ends is None else _rectified(op, source.ends))


def _through_arithmetic(op: Any, source: Summary) -> Summary:
    """With one number for each channel, means go to means and ends to ends."""
    operand = op.inputs[1]
    if source is _UNKNOWN or not operand.shape.is_fully_defined() or any(size != 1 for size in operand.shape[:-1]):
        return _UNKNOWN
    operand = tf.squeeze(operand)
    apply = tf.multiply if op.type == "Mul" else tf.add
    return Summary(*(None if part is None else apply(part, operand) for part in source))


def _rectified(op: Any, ends: Tensor) -> Tensor | None:
    if op.type == "LeakyRelu":
        slope = op.get_attr("alpha")
        return tf.nn.leaky_relu(ends, slope) if slope >= 0 else None
    return tf.nn.relu(ends) if op.type == "Relu" else tf.nn.relu6(ends)
