"""Plant a defect in a data set of the zoo. Each function leaves its argument as it was."""

import dataclasses

import numpy as np

from dxnb.core.types import Array
from dxnb.zoo import Data


def flipped(data: Data, seed: int) -> tuple[Data, Array]:
    """30% of one class get another's label. Also their places in the training set."""
    generator, y = np.random.default_rng(seed), data.y_train.copy()
    true, given = generator.choice(np.unique(y), 2, replace=False)
    members = np.flatnonzero(y == true)
    y[wrong := np.sort(generator.permutation(members)[: round(0.3 * len(members))])] = given
    return dataclasses.replace(data, y_train=y), wrong


def scattered(data: Data, seed: int, share: float = 0.05) -> tuple[Data, Array]:
    """This share of the training labels become any other class. Also their places."""
    generator, y = np.random.default_rng(seed), data.y_train.copy()
    wrong, n_classes = np.sort(generator.permutation(len(y))[: round(share * len(y))]), y.max() + 1
    y[wrong] = (y[wrong] + generator.integers(1, n_classes, len(wrong))) % n_classes
    return dataclasses.replace(data, y_train=y), wrong


def leaked(data: Data, seed: int) -> tuple[Data, Array]:
    """A fifth of the tests are replaced by training inputs. Also their places among the tests."""
    generator, x, y = np.random.default_rng(seed), data.x_test.copy(), data.y_test.copy()
    places = np.sort(generator.permutation(len(y))[: len(y) // 5])
    copied = generator.permutation(len(data.y_train))[: len(places)]
    x[places], y[places] = data.x_train[copied], data.y_train[copied]
    return dataclasses.replace(data, x_test=x, y_test=y), places


def starved(data: Data, seed: int) -> tuple[Data, int]:
    """One class keeps 1% of its training inputs, so that a model is weak on it. Also that class."""
    generator = np.random.default_rng(seed)
    weak = int(generator.choice(np.unique(data.y_train)))
    members = generator.permutation(np.flatnonzero(data.y_train == weak))
    kept = np.delete(np.arange(len(data.y_train)), members[-(-len(members) // 100) :])
    return dataclasses.replace(data, x_train=data.x_train[kept], y_train=data.y_train[kept]), weak
