"""How the zoo's models are trained, and kept for the next time."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from dxnb.backends.tensorflow import training
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.digest import digest
from dxnb.core.errors import Error, Interrupted
from dxnb.core.types import Array, Model
from dxnb.data.sampling import shuffled
from dxnb.model import fingerprints
from dxnb.store.arrays import read_npz, write_npz
from dxnb.zoo import cache
from dxnb.zoo.sets import Data

Variation: TypeAlias = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]
# Radians of steering for each pixel that a frame is moved sideways, as if the car had drifted.
_CORRECTION = 0.008


def compiled(model: Model, rate: float = 1e-3) -> Model:
    optimizer = keras.optimizers.Adam(rate)
    if model.output_shape[-1] == 1:
        model.compile(optimizer, "mean_squared_error", metrics=["root_mean_squared_error"])
    else:
        model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def load_weights(model: Model, path: Path, fix: str) -> None:
    saved = read_npz(path, [f"arr_{at}" for at in range(len(model.weights))], fix=fix).values()
    for weight, array in zip(model.weights, saved, strict=True):
        if array.shape != tuple(weight.shape) or array.dtype.kind != "f" or not np.isfinite(array).all():
            raise Error(f"{str(path)!r} does not hold sound weights for {weight.path}. {fix}")
    model.set_weights(saved)


def _shifted(x: Array, down: Array, right: Array) -> Array:
    rows, columns = (
        (np.arange(size) - by[:, None]).clip(0, size - 1) for size, by in zip(x.shape[1:], (down, right), strict=False)
    )
    return np.asarray(x[np.arange(len(x))[:, None, None], rows[:, :, None], columns[:, None]])


def mirrored_and_shifted(x: Array, y: Array, generator: np.random.Generator) -> tuple[Array, Array]:
    x = np.where(generator.random((len(x), 1, 1, 1)) < 0.5, x[:, :, ::-1], x)
    return _shifted(x, *generator.integers(-2, 3, (2, len(x)))), y


def other_drives(x: Array, y: Array, generator: np.random.Generator) -> tuple[Array, Array]:
    """One short drive is soon learnt by heart, so each frame is mirrored, moved and lit anew."""
    mirrors, right = generator.random(len(x)) < 0.5, generator.integers(-10, 11, len(x))
    x = _shifted(np.where(mirrors[:, None, None, None], x[:, :, ::-1], x), generator.integers(-4, 5, len(x)), right)
    light = generator.uniform(0.6, 1.4, (len(x), 1, 1, 1)).astype(np.float32)
    return np.minimum(x * light, 1), (np.where(mirrors, -y, y) - _CORRECTION * right).astype(np.float32)


def train(
    model: Model,
    data: Data,
    n_batches: int,
    batch_size: int,
    rate: float,
    generator: np.random.Generator,
    vary: Variation | None = None,
) -> None:
    """By Adam, from `rate` down to 0."""
    chosen = shuffled(np.arange(len(data.x_train)), batch_size, generator)
    batches = ((data.x_train[at], data.y_train[at]) for at in chosen)
    varied = (vary(*batch, generator) if vary else batch for batch in batches)
    try:
        training.train(compiled(model, rate), varied, n_batches, f"Training {model.name}")
    except KeyboardInterrupt:
        raise Interrupted(None, f"part of the training of {model.name}") from None


class Recipe(NamedTuple):
    """How to build and train one model."""

    build: Callable[[str, Data], Model]
    epochs: int
    batch_size: int
    rate: float
    vary: Variation | None = None
    vary_name: str | None = None  # It is part of the cached file's name, so it never changes.

    def model(self, key: str, data: Data, seed: int) -> Model:
        """Trained, unless weights for this very recipe, architecture and data are at hand."""
        with training.seeded(seed):
            model = self.build(key, data)
        facts = (self.epochs, self.batch_size, self.rate, self.vary_name, seed)
        fingerprint = digest([repr(facts), fingerprints.architecture(model), data.x_train, data.y_train])
        if path := cache.find(name := f"models/{key}-{fingerprint[:12]}.npz"):
            load_weights(model, path, cache.way_out(path, "trained"))
            cache.keep(name, path)
        else:
            cache.place_for(name)  # Before the training, in case it cannot be written.
            n_batches = -(-self.epochs * len(data.x_train) // self.batch_size)
            train(model, data, n_batches, self.batch_size, self.rate, np.random.default_rng(seed), self.vary)
            with cache.writing(name) as file:
                write_npz(file, {f"arr_{at}": weight for at, weight in enumerate(model.get_weights())})
        return compiled(model)
