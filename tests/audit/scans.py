"""Data and models whose problems are known by construction, and a way to run a problem's code."""

import warnings

import numpy as np

import dxnb
from dxnb.audit.problem import QUESTIONS
from tests.networks import keras, layers


def quadrants(count, seed=0):
    """Four normal columns. The class is the number of the first two that are above 0."""
    x = np.random.default_rng(seed).normal(size=(count, 4)).astype(np.float32)
    return x, (x[:, :2] > 0).sum(1)


def counts_positives(x):
    """A function that has all of `quadrants` right, and is 98% sure."""
    return 0.01 + 0.97 * np.eye(3)[(np.asarray(x)[:, :2] > 0).sum(1)]


def quadrant_net(n_dead=0):
    """A network that does the same. Its hidden layer has 12 neurons that are used, and `n_dead` that never are."""
    steps = np.eye(4)[:, [0, 0, 1, 1]] * 1000
    kernel = np.hstack([steps, np.eye(4), -np.eye(4), np.zeros((4, n_dead))])
    bias = np.hstack([[0, -1, 0, -1], np.zeros(8), -np.ones(n_dead)])
    out = np.zeros((12 + n_dead, 3))
    out[:4] = np.outer([1, -1, 1, -1], [0, 10, 20])
    hidden = layers.Dense(12 + n_dead, "relu", name="hidden")
    model = keras.Sequential([keras.Input((4,)), hidden, layers.Dense(3, "softmax")], name="quadrants")
    model.set_weights([kernel, bias, out, np.array([0, -5, -20.0])])
    return model


def scanned(kinds, model, x_test, y_test=None, **options):
    """By these checks alone. The code of each problem is run, with the arguments under their own names."""
    report = dxnb.scan(model, x_test, y_test, skip=set(QUESTIONS) - set(kinds.split()), **options)
    assert report._failed == [], report.skipped
    x_train, y_train = train if isinstance(train := options.get("train"), tuple) else (train, None)
    for problem in report.problems:
        with warnings.catch_warnings(action="ignore", category=dxnb.Warning):  # Of inputs that have drifted far.
            exec(problem.code, {"dxnb": dxnb, **locals(), **options})
    return report
