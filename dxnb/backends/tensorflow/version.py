"""What a graph of a model is built from, so that a stale one is noticed."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from dxnb.backends.records import Settings, Version
from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.digest import digest
from dxnb.core.types import Model

_LARGEST_COMPARED = 2**20
_KERAS_LOOP_STATE = ("stop_training", "stop_evaluating", "stop_predicting")


def of(model: Model) -> Version:
    return Version(_parts(model), {**_settings(model), (id(model), "jit_compile"): bool(model.jit_compile)})


def _parts(model: Model) -> list[Any]:
    """The objects that a graph is built from. `compile` makes a new optimizer, and in Keras too a new trace."""
    parts = [getattr(model, "optimizer", None), *sorted(model.weights, key=id)]
    for layer in internals.all_layers(model)[1:]:
        parts += [layer, getattr(layer, "activation", None), layer.dtype_policy, getattr(layer, "lookup_table", None)]
    return parts


def _settings(model: Model) -> Settings:
    """The values that a graph holds as constants, such as a temperature or an adapted Normalization's mean."""
    return {
        (id(layer), name): comparable
        for layer in internals.all_layers(model)
        for name, value in vars(layer).items()
        if not (name.startswith("_") or name in _KERAS_LOOP_STATE) and (comparable := _comparable(value)) is not None
    }


def _comparable(value: Any) -> Hashable:
    if isinstance(value, bool | int | float | str | np.generic):
        return repr(value)
    if isinstance(value, list | tuple) and len(value) <= 64:
        return tuple(map(_comparable, value))
    if not isinstance(value, np.ndarray | tf.Tensor):
        return None
    if tf.is_symbolic_tensor(value) or np.prod(value.shape) > _LARGEST_COMPARED:
        return id(value)
    array = np.asarray(value)
    return id(value) if array.dtype.hasobject else digest([array])
