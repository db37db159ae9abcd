"""What the conditions cost, beside a loop over SciPy's functions and a pass through a model."""

import functools
from collections.abc import Iterator

import keras
import numpy as np
from scipy import ndimage

import dxnb
from benchmarks import authors, timing
from dxnb.core.types import Array, Model
from dxnb.data.space import Space

PIXELS = dxnb.Domain(0, 1, levels=256)
ROUNDS = 5


def _by_scipy(images: Array, values: Array) -> Array:
    changed = []
    for image, (degrees, sigma) in zip(images, values, strict=True):
        turned = ndimage.rotate(image, degrees, reshape=False, order=1, mode="nearest")
        changed.append(ndimage.gaussian_filter(turned, (sigma, sigma, 0)))
    return np.asarray(np.round(np.stack(changed) * 255) / 255)


def _rows(name: str, model: Model, x: Array, batch_size: int) -> Iterator[str]:
    space, generator = Space.of(PIXELS, x.shape[1:], x.dtype), np.random.default_rng(0)
    batches = np.array_split(x, -(-len(x) // batch_size))
    defaults, two = dxnb.Conditions()._fitted(space), dxnb.Conditions(rotate=15, blur=1)._fitted(space)
    every, some = (generator.uniform(it.lowest, 1, (len(x), it.size)) for it in (defaults, two))
    race = timing.race(lambda: defaults.apply(x, every), lambda: list(map(model.predict_on_batch, batches)), ROUNDS)
    yield race.row(f"{len(x):,} inputs under all {len(defaults.names)} defaults, against one pass of {name}")
    race = timing.race(lambda: two.apply(x, some), functools.partial(_by_scipy, x, two.values(some)), ROUNDS)
    yield race.row(f"{len(x):,} inputs of {name} turned and blurred, against SciPy")


def digits() -> Iterator[str]:
    yield from _rows("LeNet-5", authors.lenets()["lenet5"], authors.seeds(4096)[0], 256)


def photos() -> Iterator[str]:
    x = np.random.default_rng(0).integers(0, 256, (16, 224, 224, 3)).astype(np.float32) / 255
    yield from _rows("ResNet50", keras.applications.ResNet50(weights=None), x, 16)


if __name__ == "__main__":
    timing.run_parts(digits, photos, header=timing.HEADER)
