"""A model packed for another process, which checks that what it unpacks is the same."""

import tempfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dxnb.backends.records import PASS_BUILD
from dxnb.backends.tensorflow import copying, hooks, internals, weights
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.state import is_stateful, states_preserved
from dxnb.backends.tensorflow.weights import architecture
from dxnb.core.digest import digest
from dxnb.core.errors import Error, summarize_error, wrap_user_error
from dxnb.core.types import Array, Model, Nest

_LEEWAY = 0.02  # As a share of the largest output. The other process may have another kind of device.


class SerializedModel:
    """A model's bytes, with fingerprints to check its copy against."""

    def __init__(self, model: Model, sample: Nest, build: Callable[[], Model] | None) -> None:
        if is_stateful(model):
            raise Error(
                f"client= cannot share out the inputs of model {model.name!r}, which is stateful. Leave it out."
            )
        self._build, self._sample = build, sample
        self._names = [layer.name for layer in internals.all_layers(model)]
        self._fingerprints = _fingerprints(model)
        self._jit_compile, self._loss = bool(model.jit_compile), _described(getattr(model, "loss", None))
        first, again = _outputs(model, sample), _outputs(model, sample)
        self._outputs = first if _are_close(first, again) else None
        self._own_objects = {} if build else copying.own_objects(model)
        self._file_name = "model.weights.h5" if build else "model.keras"
        with tempfile.TemporaryDirectory() as folder, copying.as_if_uncompiled(model):
            file = Path(folder) / self._file_name
            try:
                model.save_weights(file) if build else model.save(file)
            except Exception as error:
                raise Error(f"Keras cannot pack model {model.name!r}: {summarize_error(error)}. {PASS_BUILD}") from None
            self._saved = file.read_bytes()

    def unpacked(self) -> Model:
        with wrap_user_error(f"Making model {self._names[0]!r} on a worker", PASS_BUILD):
            model = self._loaded()
            outputs = _outputs(model, self._sample)
        layers = internals.all_layers(model)
        is_alike = len(layers) == len(self._names) and _fingerprints(model) == self._fingerprints
        if not is_alike or (self._outputs is not None and not _are_close(self._outputs, outputs)):
            fault = "gives other outputs" if is_alike else "has other layers"
            raise Error(
                f"A worker's copy of model {self._names[0]!r} {fault}. Its get_config or build= leaves something out. "
                f"{PASS_BUILD}"
            )
        for layer, name in zip(layers, self._names, strict=True):
            layer.name = name  # Automatic names count differently in each process.
        model.jit_compile, model.loss = self._jit_compile, self._loss
        return model

    def _loaded(self) -> Model:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / self._file_name).write_bytes(self._saved)
            if self._build is None:  # It is the user's own live model, so its Lambda layers are trusted.
                return keras.saving.load_model(file, self._own_objects, compile=False, safe_mode=False)
            model = copying.blank(None, self._build)
            _outputs(model, self._sample)
            model.optimizer = None
            model.load_weights(file)
            return model


def _fingerprints(model: Model) -> tuple[str, str]:
    return architecture(model), digest(weights.on_host(model))


def _outputs(model: Model, sample: Nest) -> list[Array]:
    with states_preserved(model), hooks.private_pass(model, None):
        parts = keras.tree.flatten(model(sample, training=False))
    return [np.asarray(part, np.float64) for part in parts if isinstance(part, tf.Tensor) and part.dtype.is_floating]


def _are_close(ours: list[Array], theirs: list[Array]) -> bool:
    return [part.shape for part in ours] == [part.shape for part in theirs] and all(
        np.allclose(one, other, 0, _LEEWAY * np.abs(one[np.isfinite(one)]).max(initial=0), equal_nan=True)
        for one, other in zip(ours, theirs, strict=True)
    )


def _described(loss: Any) -> Any:
    """All that a search reads of a loss."""

    def describe(one: Any) -> Any:
        name = one if isinstance(one, str) else getattr(one, "name", getattr(one, "__name__", ""))
        return types.SimpleNamespace(name=name, from_logits=bool(getattr(one, "from_logits", False)))

    return keras.tree.map_structure(describe, loss)
