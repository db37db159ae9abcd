import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.data import infer_domain
from dxnb.data.seeds import Seeds
from tests.networks import linear, rows


def test_frozen_increasing_and_whole_columns(tmp_path):
    """Class 1 needs free − grows + count ≥ 10. Only "free" and "count" can help, and "free" only up to 2.5."""
    model = linear([[0, 1], [0, -1], [0, 1], [0, 1e-13]], [0, -11], "softmax")
    seeds = pd.DataFrame({"free": [0.5], "=grows": [3.0], "count": [2], "stamp": [10**13 + 1]})
    suite = dxnb.explore(
        model,
        seeds,
        [0],
        constraint=dxnb.Features(free="free", increase=["=grows", "count"], whole=["count"]),
        domain=dxnb.Domain(0, [2.5, 9, 20, 2e13]),
        step_size=1,
    )
    ((free, grows, count, stamp),) = suite.inputs
    assert (grows, stamp, count % 1) == (3, 10**13 + 1, 0)
    assert free <= 2.5
    assert 10 < free - grows + count < 11
    table = pd.read_csv(suite.export(tmp_path) / "findings.csv")
    assert list(table) == ["free", "'=grows", "count", "stamp"]
    assert table["stamp"][0] == 10**13 + 1
    np.testing.assert_allclose(table.to_numpy(), suite.inputs, rtol=1e-15)


def test_bits_are_only_added_and_only_as_many_as_needed():
    model = linear([[0, -5], [0, 3], [0, 0.1], [0, 9], [0, 2.5]], [0, 0], "softmax")
    seeds = np.array([[1, 0, 0, 0, 0]], bool)
    suite = dxnb.explore(model, seeds, [0], constraint=dxnb.Features(increase=np.array([1, 1, 1, 0, 1], bool)))
    assert suite.domain == dxnb.Domain(0, 1, levels=2)
    assert suite.inputs.tolist() == [[1, 1, 0, 0, 1]]


IMAGE = np.arange(36).reshape(1, 6, 6, 1)


@pytest.mark.parametrize(
    ("seeds", "domain"),
    [
        (IMAGE / 255, dxnb.Domain(0, 1, levels=256)),
        (IMAGE.astype(np.uint8), dxnb.Domain(0, 255, levels=256)),
        (IMAGE / 127.5 - 1, dxnb.Domain(-1, 1, levels=256)),
        (IMAGE / 97, dxnb.Domain(0, 1)),
        (IMAGE / 2 - 3, dxnb.Domain(-3, 14.5)),
        (rows([0, 0.5, 7], [4, 2, 7]), dxnb.Domain([0, 0.5, 7], [4, 2, 7], levels=[5, 0, 0])),
    ],
)
def test_a_domain_is_inferred_and_named(seeds, domain):

    inferred, _, notes = infer_domain.settle(None, Seeds(seeds))
    assert inferred == domain
    assert f"{inferred} was inferred" in notes[0]


def test_seeds_between_the_levels_are_rounded_and_it_is_said():
    model = linear([[0, 1]], [0, -0.5], "softmax")
    suite = dxnb.explore(model, rows([0.33]), [0], domain=dxnb.Domain(0, 1, levels=11))
    assert (suite.seeds[0, 0], suite.inputs[0, 0]) == (np.float32(0.3), np.float32(0.6))
    assert "1 of the seeds lay between" in suite.notes[0]


@pytest.mark.parametrize("constant", [1.7e9, tf.constant(0.0)], ids=["float64", "float32"])
def test_preprocess_sees_the_table_at_its_own_precision(constant):
    start = float(constant)
    suite = dxnb.explore(
        linear([[0, 1]], [0, -10.5], "softmax"),
        np.array([[start + 1]]),
        [0],
        domain=dxnb.Domain(start, start + 10**6, levels=10**6 + 1),
        step_size=1,
        preprocess=lambda x: x - constant,
    )
    assert suite.inputs == start + 11


def test_large_whole_numbers_stay_in_their_ball_and_in_the_export(tmp_path):
    model, seeds = linear([[1], [0]], [0]), np.array([[2**24 - 2, 2**30]])
    domain = dxnb.Domain(0, 2**31, levels=2**31 + 1)
    suite = dxnb.attack(model, seeds, [2**24 - 2.5], method="fgsm", eps=2.6, tolerance=1, domain=domain)
    assert (suite.export(tmp_path) / "findings.csv").read_text().split()[1] == f"{2**24},{2**30}"
