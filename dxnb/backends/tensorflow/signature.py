"""Fit the user's inputs to the inputs that a model declares, or say how they differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.arguments import argument, either
from dxnb.core.errors import Error
from dxnb.core.types import Model, Nest


def declared(model: Model) -> Nest | None:
    """The model's symbolic inputs, or None for a subclassed or unbuilt model."""
    if isinstance(model, keras.Function):
        return model.input
    return getattr(model, "inputs", [None])[0] if isinstance(model, keras.Sequential) else None


def declared_specs(model: Model) -> Nest | None:
    wanted = declared(model)
    if wanted is None or any(part.sparse or part.ragged for part in keras.tree.flatten(wanted)):
        return None
    return keras.tree.map_structure(lambda part: tf.TensorSpec(part.shape, part.dtype), wanted)


def arranged(model: Model, x: Nest) -> Nest:
    """`x` in the structure that the model declares, so that a list and a dict of the same inputs agree."""
    wanted = declared(model)
    if wanted is None:
        return x
    slots = keras.tree.flatten(wanted)
    if hasattr(x, "columns") and (len(slots) > 1 or isinstance(wanted, Mapping)):  # An input for each column.
        x = {str(name): column for name, column in x.items()}
    if isinstance(x, Mapping):
        names = list(wanted) if isinstance(wanted, Mapping) else [slot.name for slot in slots]
        if missing := [name for name in names if name not in x]:
            raise Error(
                f"{argument('x')} has the keys {list(x)}, but model {model.name!r} needs {names}. Add {missing[0]!r}."
            )
        x = {name: x[name] for name in names} if isinstance(wanted, Mapping) else [x[name] for name in names]
    elif isinstance(wanted, Mapping) and list(wanted) != sorted(wanted):
        raise Error(f"{argument('x')} is not a dict, but model {model.name!r} takes one. Pass the keys {list(wanted)}.")
    parts = keras.tree.flatten(x)
    if len(parts) != len(slots):
        raise Error(
            f"{argument('x')} holds {len(parts)} arrays, but model {model.name!r} takes {len(slots)}. Pass one array "
            "for each input, without labels; join single examples with np.stack."
        )
    return keras.tree.pack_sequence_as(wanted, parts)


def conformed(model: Model, batch: Nest) -> Nest:
    """A batch as tensors that the model takes."""
    wanted = declared(model)
    if wanted is None:
        return keras.tree.map_structure(lambda part: _tensor(model, part, None), batch)
    return keras.tree.map_structure(lambda part, slot: _tensor(model, part, slot), batch, wanted)


def _tensor(model: Model, part: Any, slot: Any) -> Any:
    if part is None or isinstance(part, tf.SparseTensor | tf.RaggedTensor):
        return part
    if slot is not None:
        _check_shape(model, tuple(part.shape), slot)
        _check_dtype(model, part, slot)
    tensor = tf.convert_to_tensor(part)
    if tensor.dtype == tf.float64 and (slot.dtype if slot is not None else model.compute_dtype) != "float64":
        with tf.device(tensor.device):  # A batch goes to the GPU only where it can still be halved.
            return tf.cast(tensor, tf.float32)
    return tensor


def _check_shape(model: Model, shape: tuple[int, ...], slot: Any) -> None:
    wanted = tuple(slot.shape[1:])

    def fits(sizes: tuple[int, ...]) -> bool:
        return len(sizes) == len(wanted) and all(w in (None, s) for w, s in zip(wanted, sizes, strict=True))

    def nearly_fits(sizes: tuple[int, ...]) -> bool:  # Keras adds or drops a last axis of 1.
        return fits(sizes) or (wanted[-1:] == (1,) and fits((*sizes, 1))) or (sizes[-1:] == (1,) and fits(sizes[:-1]))

    if not nearly_fits(shape[1:]):
        raise Error(
            f"{argument('x')} holds inputs of shape {shape[1:]}, but input {slot.name!r} of model {model.name!r} takes "
            f"{wanted}. "
            + either(
                f"Reshape x to (n, {', '.join(map(str, wanted))}). A single input needs a batch axis (x[None]), and a "
                "dataset needs .batch(n).",
                "Is it the right model? If so, --labels leaves a column of labels out, and --shape resizes images.",
            )
        )


def _check_dtype(model: Model, part: Any, slot: Any) -> None:
    values = np.asarray(part)
    is_text = values.dtype.kind in "OSU"
    if is_text != (slot.dtype == "string"):
        held = "text" if is_text else f"{values.dtype} numbers"
    elif values.dtype.kind == "f" and "int" in slot.dtype and np.any(values != np.round(values)):
        held = "fractions"
    else:
        return
    fix = either("Convert it first", "Check --scale, or convert the file")
    raise Error(
        f"{argument('x')} holds {held}, but input {slot.name!r} of model {model.name!r} takes {slot.dtype}. {fix}."
    )
