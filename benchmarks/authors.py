"""All of MNIST, and the DeepXplore authors' LeNets."""

import functools

import numpy as np

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Array, Model


@functools.cache
def data() -> dxnb.zoo.Data:
    return dxnb.zoo.data("mnist")


def mnist() -> tuple[Array, Array]:
    """The training and the test images."""
    return data().x_train, data().x_test


def seeds(count: int, draw: int = 0, of: dxnb.zoo.Data | None = None) -> tuple[Array, Array]:
    """Test inputs and their labels, drawn at random: the first half of MNIST's is harder than the second."""
    of = of or data()
    chosen = np.random.default_rng(draw).permutation(len(of.x_test))[:count]
    return of.x_test[chosen], of.y_test[chosen]


def lenets() -> dict[str, Model]:
    return dxnb.zoo.models("mnist", weights="deepxplore")


def logits_of(model: Model) -> Model:
    return keras.Model(model.input, model.get_layer("logits").output)


def trained(name: str) -> Model:
    return dxnb.zoo.models("mnist", only=name, weights="deepxplore")[name]
