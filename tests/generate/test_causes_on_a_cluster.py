"""A search with no gradient gives the same on a cluster. Its workers are threads, which start at once."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import dxnb


@pytest.fixture(scope="module")
def client():
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=50) as client:
        yield client


def chances(is_second):
    return np.eye(2)[np.asarray(is_second, int)]


def test_conditions_on_a_model_and_a_function(client, lenet, digits):
    def by_brightness(x):
        return np.eye(10)[np.where(x.mean((1, 2, 3)) > 0.3, 3, 0)]

    x = digits.x_test[digits.y_test == 0][:6]
    options = {"constraint": dxnb.Conditions(rotate=30, brightness=0.3), "steps": 3}
    alone, spread = (dxnb.explore([by_brightness, lenet], x, client=way, **options) for way in (None, client))
    assert len(alone) > 0
    assert spread.causes == alone.causes
    np.testing.assert_array_equal(spread.inputs, alone.inputs)


def test_sentences(client):
    def is_good(sentences):
        return chances(["good" in sentence for sentence in sentences])

    x, options = ["a good film", "bad", "so good", "good, I say"], {"constraint": dxnb.Conditions(typo=1)}
    alone, spread = (dxnb.explore(is_good, x, [1, 0, 1, 1], client=way, **options) for way in (None, client))
    assert len(alone) == 3
    assert (spread.causes, list(spread.inputs)) == (alone.causes, list(alone.inputs))


def test_a_table_with_strings(client):
    def is_north(frame):
        return chances(frame["city"] == "Oslo")

    x = pd.DataFrame({"city": ["Oslo", "Rome", "Oslo", "Lima"], "age": [30, 40, 50, 60]})
    options = {"constraint": dxnb.Features(categorical=["city"])}
    alone, spread = (dxnb.explore(is_north, x, [1, 0, 1, 0], client=way, **options) for way in (None, client))
    assert len(alone) == 4
    pd.testing.assert_frame_equal(spread.to_frame(), alone.to_frame())
