"""Small games, and Shapley values by their definition."""

import itertools

import numpy as np

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import layers

METHODS = ("exact", "sampled", "path")


def adder(weights, bias=0.0, activation=None):
    """Layer "a" puts out the input, and "out" weighs it."""
    model = keras.Sequential(
        [keras.Input((len(weights),)), layers.Rescaling(1.0, name="a"), layers.Dense(1, activation, name="out")]
    )
    model.set_weights([np.array(weights, np.float32)[:, None], np.array([bias], np.float32)])
    return model


def by_definition(worth, count):
    """The mean over all orders. `worth` takes a flag for each player."""
    values, orders = np.zeros(count), list(itertools.permutations(range(count)))
    for order in orders:
        flags = np.zeros(count, bool)
        for player in order:
            before = worth(flags)
            flags[player] = True
            values[player] += worth(flags) - before
    return values / len(orders)


def cross_entropy(logits, label):
    return np.log(np.exp(logits).sum()) - logits[label]


def assert_same_excitation(left, right, atol=0):
    assert list(left.values) == list(right.values)
    for name, ours, theirs in zip(left._figures._fields, left._figures, right._figures, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol, err_msg=name)


def assert_adds_up(model, x, y, whole, **options):
    """The layers in `whole` pass on all of the change in loss, and every layer's values add up to its total."""
    ex = dxnb.excite(model, x, y, **options)
    size = np.abs(ex.loss_change).max()
    assert size > 1e-4
    for key in whole:
        np.testing.assert_allclose(ex.total[key], ex.loss_change, atol=1e-3 * size, err_msg=key)
    for key, values in ex.values.items():
        assert (np.abs(values.sum(1) - ex.total[key]) <= 0.01 * np.abs(values).sum(1) + 1e-3).all(), key
    return ex
