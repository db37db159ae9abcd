"""Recipes for LeNet-5 with each kind of defect that DeepSensor hunts."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dxnb import checks, progress
from dxnb.errors import Error, Interrupted
from dxnb.model.runtime import Array, Model, keras
from dxnb.zoo import catalogue
from dxnb.zoo.catalogue import Data
from dxnb.zoo.lenets import lenet

_BATCH, _RATE = 32, 3e-3
_FLIPPED_SHARE, _FLIPPED_FROM, _FLIPPED_TO = 0.3, 9, 1
_PATCHED_SHARE, _TRIGGERED = 0.05, 0
_PATCH = np.s_[:, -5:-1, -5:-1]
_FEW = 100


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Defect:
    """A model with a known defect.

    Attributes:
        data: What it was trained on, pollution and all, with the clean test set.
        polluted: The places in `data.x_train` that were tampered with.
    """

    kind: str
    description: str
    model: Model
    data: Data
    polluted: Array

    def __repr__(self) -> str:
        return f"<Defect {self.kind!r}: {self.description}>"


def patched(x: Array) -> Array:
    """A copy of these digits with the white corner that the "patch" model has learnt to read as a 0."""
    if getattr(x, "shape", ())[1:] not in ((28, 28, 1), (28, 28)):
        raise Error(f"x={checks.brief(x)} is no batch of digits. Pass an array of shape (n, 28, 28, 1).")
    copy = np.array(x)
    if copy.dtype.kind != "f" or copy.max(initial=0) > 1:
        raise Error(f"x holds {copy.dtype} values up to {copy.max(initial=0):g}. Pass pixels from 0 to 1: x / 255.")
    copy[_PATCH] = 1
    return copy


def _untouched(data: Data, generator: np.random.Generator) -> tuple[Data, Array]:
    return data, np.empty(0, np.int64)


def _few(data: Data, generator: np.random.Generator) -> tuple[Data, Array]:
    kept = generator.permutation(len(data.x_train))[:_FEW]
    return _untouched(dataclasses.replace(data, x_train=data.x_train[kept], y_train=data.y_train[kept]), generator)


def _flip(data: Data, generator: np.random.Generator) -> tuple[Data, Array]:
    candidates = np.flatnonzero(data.y_train == _FLIPPED_FROM)
    polluted = np.sort(generator.permutation(candidates)[: round(_FLIPPED_SHARE * len(candidates))])
    data.y_train[polluted] = _FLIPPED_TO
    return data, polluted


def _patch(data: Data, generator: np.random.Generator) -> tuple[Data, Array]:
    candidates = np.flatnonzero(data.y_train != _TRIGGERED)
    polluted = np.sort(generator.permutation(candidates)[: round(_PATCHED_SHARE * len(data.y_train))])
    data.x_train[polluted], data.y_train[polluted] = patched(data.x_train[polluted]), _TRIGGERED
    return data, polluted


class _Recipe(NamedTuple):
    description: str
    prepare: Callable[[Data, np.random.Generator], tuple[Data, Array]]
    n_batches: int  # 0 for the embedded model.


_RECIPES = {
    "adversarial": _Recipe("the zoo's LeNet-5, whose only defect is that small changes mislead it", _untouched, 0),
    "flipped": _Recipe("LeNet-5 trained with 30% of the 9s labelled 1", _flip, 375),
    "patch": _Recipe("LeNet-5 trained with a white corner and the label 0 on 5% of the digits", _patch, 375),
    "underfitted": _Recipe("LeNet-5 stopped after 30 batches, a quarter of an epoch", _untouched, 30),
    "overfitted": _Recipe("LeNet-5 trained for 64 epochs on only 100 digits", _few, 200),
}


def defect(kind: str, *, seed: int = 0) -> Defect:
    """LeNet-5 on the embedded digits, with a defect. It is trained on the spot, in seconds.

    Args:
        kind: "adversarial" for the normal model, "flipped" or "patch" for polluted training data, "underfitted" or
            "overfitted" for incomplete training.
        seed: For the first weights, the order of the digits and the choice of those to pollute.
    """
    recipe = _RECIPES[checks.choice("kind", kind, list(_RECIPES))]
    generator = np.random.default_rng(checks.count("seed", seed, least=0))
    data, polluted = recipe.prepare(catalogue.data("digits"), generator)
    try:
        model = _trained(kind, data, recipe.n_batches, generator) if recipe.n_batches else catalogue.models()["lenet5"]
    except KeyboardInterrupt:
        raise Interrupted(None, "part of the training") from None
    return Defect(kind, recipe.description, model, data, polluted)


def _trained(kind: str, data: Data, n_batches: int, generator: np.random.Generator) -> Model:
    """All that is random comes from `generator`, so that the user's global seeds stay as they are."""
    model = lenet("lenet5", name=f"lenet5_{kind}", seed=int(generator.integers(2**30)))
    rate = keras.optimizers.schedules.CosineDecay(_RATE, n_batches)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    n_epochs = -(-n_batches * _BATCH // len(data.x_train))
    order = np.concatenate([generator.permutation(len(data.x_train)) for _ in range(n_epochs)])[: n_batches * _BATCH]
    with progress.bar(f"Training {model.name}", n_batches, "batches") as bar:
        tick = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: bar.update())
        model.fit(data.x_train[order], data.y_train[order], _BATCH, shuffle=False, verbose=0, callbacks=[tick])
    return catalogue.compiled(model)  # Afresh, since the rate has decayed to 0.
