"""The `model` and `build` arguments."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dxnb.backends.base import Backend, FunctionModel, adapt, default_backend, is_model
from dxnb.backends.functions.adapter import FunctionAdapter, no_neurons
from dxnb.backends.functions.input_form import InputForm
from dxnb.backends.functions.runtimes import Callee, callee_of, from_interpreter
from dxnb.backends.records import PASS_BUILD
from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error, summarize_error
from dxnb.core.types import Model

_TFLITE, _TFLITE_AT = b"TFL3", slice(4, 8)
_PYTORCH_FILES = (".pt", ".pth", ".pt2", ".ckpt", ".safetensors")
_NOT_CALLED = {"torch", "flax", "tf_keras"}  # Their models are callable, but not on NumPy, or not for inference.


def live_model(model: Any) -> Model:
    if not is_model(model) and (callee := _callee(model)):
        raise no_neurons(callee.name)
    adapt(model)
    return model


def as_model(model: Any) -> Model:
    """A live model, or the name of a file that holds one."""
    return live_model(model_or_callee(model))


def model_or_callee(model: Any) -> Model | Callee:
    """A model of a back end, or else one that can only be called."""
    if isinstance(model, str | os.PathLike):
        path = checks.path("model", model)
        if path.suffix == ".onnx":
            raise Error(
                f"{option('model', repr(str(path)))} is an ONNX file, which dxnb does not open. Where no gradient is "
                f"needed, pass its onnxruntime.InferenceSession{either('', ', as module:name')}."
            )
        if path.suffix in _PYTORCH_FILES:
            raise Error(
                f"{option('model', repr(str(path)))} is a PyTorch file, which dxnb never opens: a pickle can run any "
                "code, and weights alone are no model. Build the model and load its weights yourself, and pass "
                f"{either('the model', 'the function that does so, as module:function')}."
            )
        if not _is_tflite(path):
            return default_backend().load_model(path)
        return _from_tflite(path.read_bytes(), path.stem, repr(str(path)))
    if isinstance(model, bytes) and model[_TFLITE_AT] == _TFLITE:  # As the converter returns it.
        return _from_tflite(model, "tflite", "<bytes>")
    return model if is_model(model) else _callee(model) or live_model(model)


def function_model(callee: Callee, x: Any, preprocess: Callable[[Any], Any] | None, beside: list[Any]) -> FunctionModel:
    """For inputs in the form of `x`. It gives the tensors of the models `beside` it, and starts no other framework."""
    backend: Backend | None = next((adapt(model).backend for model in beside if is_model(model)), None)
    adapter = FunctionAdapter(callee, InputForm.of(x), preprocess, backend)
    return FunctionModel(adapter, is_preprocessed=preprocess is not None, classes=callee.classes)


def check_build(build: object) -> None:
    if build is not None and (not callable(build) or is_model(build)):
        raise Error(f"build={checks.brief(build)} is no function. {PASS_BUILD}")


def _callee(model: Any) -> Callee | None:
    packages = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    is_layer = "keras" in packages and hasattr(model, "weights")
    return None if is_layer or packages & _NOT_CALLED else callee_of(model)


def _is_tflite(path: Path) -> bool:
    """By what the file holds. One that cannot be read is left to the back end, which says why."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(_TFLITE_AT.stop)[_TFLITE_AT] == _TFLITE


def _from_tflite(content: bytes, name: str, shown: str) -> Callee:
    try:
        return from_interpreter(default_backend().lite_interpreter(content), name)
    except (ValueError, RuntimeError, IndexError) as error:
        raise Error(
            f"{option('model', shown)} cannot be run as a TFLite model: {summarize_error(error)}. If the file is "
            "whole, make an interpreter with the operations that it needs, and pass that."
        ) from None
