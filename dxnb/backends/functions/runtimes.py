"""The objects of other runtimes as functions of a batch. None of those runtimes is imported."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dxnb.backends.records import InputSpec
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.shapes import are_compatible
from dxnb.core.types import Array, Nest

_ONNX_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


@dataclasses.dataclass(frozen=True)
class Callee:
    """A function, and what is known of it without calling it."""

    function: Callable[[Any], Any]
    name: str
    inputs: list[InputSpec] | None = None
    classes: tuple[Any, ...] | None = None  # What a scikit-learn classifier calls its outputs.


def callee_of(model: Any) -> Callee | None:
    """None for what cannot be called on a batch."""
    if isinstance(model, Callee):
        return model
    if isinstance(model, type):
        return None
    if hasattr(model, "get_input_details") and hasattr(model, "invoke"):
        return from_interpreter(model, "tflite")
    if hasattr(model, "get_inputs") and hasattr(model, "run"):
        return _from_session(model)
    if not callable(model):
        model = getattr(model, "predict_proba", None) or getattr(model, "predict", None)
    if not callable(model):
        return None
    owner, name = getattr(model, "__self__", None), getattr(model, "__name__", type(model).__name__)
    if owner is None:
        return Callee(model, "function" if name == "<lambda>" else name)
    classes = np.asarray(getattr(owner, "classes_", None), object)
    if classes.ndim != 1:
        return Callee(model, type(owner).__name__)
    function = (lambda x: (np.asarray(model(x))[:, None] == classes).astype(np.float32)) if name == "predict" else model
    return Callee(function, type(owner).__name__, classes=tuple(classes.tolist()))


def _from_session(session: Any) -> Callee:
    slots = []
    for slot in session.get_inputs():
        dtype = slot.type.removeprefix("tensor(").removesuffix(")")
        shape = tuple(size if isinstance(size, int) else None for size in slot.shape)
        slots.append(InputSpec(slot.name, shape, _ONNX_DTYPES.get(dtype, dtype)))
    names = [output.name for output in session.get_outputs()]

    def run(x: Nest) -> dict[str, Any]:
        feed = {slot.name: part.astype(slot.dtype) for slot, part in zip(slots, _fitted(x, slots), strict=True)}
        return dict(zip(names, session.run(None, feed), strict=True))

    return Callee(run, "onnx", slots)


def from_interpreter(interpreter: Any, name: str) -> Callee:
    """Of TFLite or LiteRT. It takes and gives real values, also where the model's are quantised."""
    interpreter.allocate_tensors()
    inputs, outputs = _by_name(interpreter, "inputs"), _by_name(interpreter, "outputs")
    slots = [
        InputSpec(key, tuple(int(size) if size >= 0 else None for size in it["shape_signature"]), "float32")
        for key, it in inputs.items()
    ]
    size = slots[0].shape[0] or 1  # A batch gains little here, and many graphs have its size built in.

    def invoke(parts: list[Array]) -> dict[str, Array]:
        shapes = {it["index"]: tuple(it["shape"]) for it in interpreter.get_input_details()}
        for details, part in zip(inputs.values(), parts, strict=True):
            if shapes[details["index"]] != part.shape:
                interpreter.resize_tensor_input(details["index"], part.shape)
        interpreter.allocate_tensors()
        interpreter.reset_all_variables()  # A fused LSTM would carry its state over to the next input.
        for details, part in zip(inputs.values(), parts, strict=True):
            interpreter.set_tensor(details["index"], part)
        interpreter.invoke()
        return {key: interpreter.get_tensor(it["index"]) for key, it in outputs.items()}

    def run(x: Nest) -> dict[str, Array]:
        parts = list(map(_quantised, _fitted(x, slots), inputs.values()))
        length = len(parts[0])
        rows = np.minimum(np.arange(-(-length // size) * size), length - 1).reshape(-1, size)
        results = [invoke([part[some] for part in parts]) for some in rows]
        return {key: _real(np.concatenate([it[key] for it in results])[:length], outputs[key]) for key in outputs}

    return Callee(run, name, slots)


def _by_name(interpreter: Any, side: str) -> dict[str, Any]:
    """A signature has the names that the model had before it was converted. The tensors' own order is arbitrary."""
    signatures = interpreter.get_signature_list()
    if len(signatures) != 1:
        listed = interpreter.get_input_details() if side == "inputs" else interpreter.get_output_details()
        return {details["name"]: details for details in listed}
    runner = interpreter.get_signature_runner()
    return dict(sorted((runner.get_input_details() if side == "inputs" else runner.get_output_details()).items()))


def _quantised(values: Array, details: Mapping[str, Any]) -> Array:
    """Inputs that are in the model's own whole-number dtype are taken to be quantised already."""
    (scale, zero), dtype = details["quantization"], details["dtype"]
    if not scale or values.dtype == dtype:
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    return np.asarray(np.clip(np.round(values / scale) + zero, limits.min, limits.max), dtype)


def _real(values: Array, details: Mapping[str, Any]) -> Array:
    scale, zero = details["quantization"]
    return np.asarray((values.astype(np.float32) - zero) * scale) if scale else values


def _fitted(x: Nest, slots: list[InputSpec]) -> list[Array]:
    """An array for each declared input. As in Keras, a last axis of 1 may be left out."""
    names = [slot.name for slot in slots]
    if isinstance(x, Mapping) or (hasattr(x, "columns") and len(slots) > 1):
        if missing := [name for name in names if name not in x]:
            raise Error(f"{argument('x')} has the keys {list(x)}, but the model needs {names}. Add {missing[0]!r}.")
        parts = [x[name] for name in names]
    else:
        parts = list(x) if isinstance(x, list | tuple) and not isinstance(x[0], str) else [x]
    if len(parts) != len(slots):
        raise Error(f"{argument('x')} holds {len(parts)} arrays, but the model takes {names}. Pass a dict of those.")
    fitted = []
    for part, slot in zip(map(np.asarray, parts), slots, strict=True):
        wanted = slot.shape[1:]
        values = part[..., None] if part.ndim == len(wanted) and wanted[-1:] == (1,) else part
        if not are_compatible(wanted, values.shape[1:]):
            raise Error(
                f"{argument('x')} holds inputs of shape {part.shape[1:]}, but the model's input {slot.name!r} takes "
                f"{wanted}. Reshape or resize them."
            )
        fitted.append(values)
    return fitted
