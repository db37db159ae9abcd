"""A table of houses, and models of it that are not in the zoo: long names, unlike scales and large numbers."""

import numpy as np
import pandas as pd

from tests.networks import keras, layers

COLUMNS = [
    "distance_in_metres_to_the_nearest_primary_school_by_road_in_2024",
    "distance_in_metres_to_the_nearest_railway_station_by_road_in_2024",
    "last_price",
    "share_of_garden",
]
LOW, HIGH = np.array([0, 0, 100_000, 0]), np.array([2000, 5000, 900_000, 1])
SPAN = HIGH - LOW
KINDS = ["affordable", "mid-market", "overpriced", "Wooden weekend home with meadow"]


def table(count=12):
    """The first two rows are the ends of the ranges. In each of the rest, one column stands out."""
    shares = 0.1 + 0.2 * np.random.default_rng(0).random((count, 4)) + 0.5 * np.eye(4)[np.arange(count) % 4]
    shares[:2] = [[0], [1]]
    return pd.DataFrame((LOW + shares * SPAN).astype(np.float32), columns=COLUMNS)


def _model(name, kernel, bias, activation=None):
    """Its hidden neurons are the columns, as shares of their ranges."""
    hidden, out = layers.Dense(4, "relu", name="hidden"), layers.Dense(len(bias), activation, name="out")
    model = keras.Sequential([keras.Input((4,)), hidden, out], name=name)
    model.set_weights([np.diag(1 / SPAN), -LOW / SPAN, np.array(kernel, float), np.array(bias, float)])
    return model


def pricers():
    return {
        "linear": _model("linear", [[-2e4], [-3e4], [5e5], [4e4]], [287_345]),
        "boosted": _model("boosted", [[-3e4], [-1e4], [5e5], [2e4]], [287_345]),
    }


def graders():
    return {
        name: _model(name, np.diag(weights), [0, 0, 0, 0], "softmax")
        for name, weights in {"lenet1": [5, 6, 7, 8], "resnet_small": [8, 7, 6, 5], "ensemble": [6, 8, 5, 7]}.items()
    }
