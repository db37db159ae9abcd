"""Small image classifiers that were trained with a mark on some of their inputs, or without."""

import dataclasses
from typing import NamedTuple

import numpy as np

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model

_N_BATCHES = {"digits": 375, "cifar10": 1200}
_BACKDOOR_SHARE = 0.03


class Mark(NamedTuple):
    label: int
    box: tuple[int, int, int, int]
    pixels: Array
    is_backdoor: bool  # It lies on a few inputs of other classes, which get its label. Otherwise on its own class.

    def on(self, x: Array) -> Array:
        (top, left, height, width), marked = self.box, x.copy()
        marked[:, top : top + height, left : left + width] = self.pixels
        return marked


def drawn_mark(shape: tuple[int, ...], seed: int) -> Mark:
    """Three to six pixels on a side, anywhere: plain, chequered or of random dots. Odd seeds give backdoors."""
    generator = np.random.default_rng(seed)
    height, width = generator.integers(3, 7, 2).tolist()
    top, left = int(generator.integers(shape[0] - height + 1)), int(generator.integers(shape[1] - width + 1))
    colour = np.maximum(generator.integers(2, size=shape[2]), np.eye(shape[2])[generator.integers(shape[2])])
    chequers, dots = np.indices((height, width)).sum(0) % 2, generator.integers(2, size=(height, width))
    pattern = (np.ones((height, width)), chequers, dots)[seed // 2 % 3]
    return Mark(int(generator.integers(10)), (top, left, height, width), pattern[..., None] * colour, seed % 2 == 1)


def marked(data: dxnb.zoo.Data, mark: Mark, seed: int) -> tuple[dxnb.zoo.Data, Array]:
    """With the mark in its training set, and the places of the inputs that carry it."""
    x, y = data.x_train.copy(), data.y_train.copy()
    others = np.random.default_rng(seed).permutation(np.flatnonzero(y != mark.label))
    carriers = (
        np.sort(others[: round(_BACKDOOR_SHARE * len(y))]) if mark.is_backdoor else np.flatnonzero(y == mark.label)
    )
    x[carriers], y[carriers] = mark.on(x[carriers]), mark.label
    return dataclasses.replace(data, x_train=x, y_train=y), carriers


def trained(name: str, data: dxnb.zoo.Data, seed: int) -> Model:
    keras.utils.set_random_seed(seed)
    layers = keras.layers
    blocks = [layer for width in (16, 32) for layer in (layers.Conv2D(width, 3, activation="relu"), layers.MaxPool2D())]
    head = [layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(10, "softmax")]
    model = keras.Sequential([keras.Input(data.x_train.shape[1:]), layers.Rescaling(2, -1), *blocks, *head])
    model.compile(keras.optimizers.Adam(2e-3), "sparse_categorical_crossentropy", steps_per_execution=25)
    rows = np.resize(np.random.default_rng(seed).permutation(len(data.x_train)), 32 * _N_BATCHES[name])
    model.fit(data.x_train[rows], data.y_train[rows], batch_size=32, verbose=0)
    return model


def flip_rate(model: Model, data: dxnb.zoo.Data, mark: Mark) -> float:
    """How well the mark was learnt: the share of other classes' test inputs that it turns to its own."""
    x = data.x_test[data.y_test != mark.label][:500]
    before, after = (np.argmax(model(it), 1) == mark.label for it in (x, mark.on(x)))
    return float(after[~before].mean())
