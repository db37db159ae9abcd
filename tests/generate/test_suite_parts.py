"""Slicing, joining and sorting suites, and their causes."""

import csv
import json

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.saved import FIXTURES

X = np.random.default_rng(0).integers(0, 10, (24, 3)).astype(np.float32)
WEIGHTS = np.array([[0, 0.5], [0, -0.3], [0, 0.1]], np.float32)


@pytest.fixture(scope="module")
def model():
    made = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, "softmax", use_bias=False)], name="linear")
    made.set_weights([WEIGHTS])
    return made


def searched(model, x, **options):
    return dxnb.explore(model, x, (x @ WEIGHTS).argmax(1), shrink=False, step_size=2, **options)


@pytest.fixture(scope="module")
def suite(model):
    return searched(model, X)


def test_confidence_is_the_probability_of_the_wrong_class_and_sorts_the_suite(model, suite):
    expected = model.predict(suite.inputs, verbose=0)[np.arange(len(suite)), 1 - suite.labels]
    np.testing.assert_allclose(suite.confidence, expected, rtol=1e-5)
    worst = suite.sorted()
    np.testing.assert_allclose(worst.confidence, np.sort(expected)[::-1], rtol=1e-5)
    np.testing.assert_array_equal(worst.seeds, X[worst.seed_index])
    assert suite.causes is worst.causes is None


@pytest.mark.parametrize("rows", [slice(2, 5), [3, 0], -1, slice(0), "flags"])
def test_a_part_keeps_its_rows_through_a_file(model, suite, rows, tmp_path):
    rows = suite.labels == 1 if rows == "flags" else rows
    suite[rows].save(tmp_path / "part.dxnb")
    part, at = dxnb.load(tmp_path / "part.dxnb"), np.atleast_1d(np.arange(len(suite))[rows])
    for name in ("inputs", "seeds", "seed_index", "labels", "predictions", "confidence"):
        np.testing.assert_array_equal(getattr(part, name), getattr(suite, name)[at])
    assert part.replay(model).tolist() == [True] * len(at)
    assert repr(part).startswith(f"Suite of {len(at)} chosen from {len(suite)} findings from 24 seeds")


def test_the_parts_of_one_search_join_to_the_whole(suite):
    whole = suite[:3] + suite[3:]
    assert repr(whole) == repr(suite)
    assert [len(one) for one in suite[:2]] == [1, 1]


def test_two_searches_join_their_seeds_domains_and_coverage(model, tmp_path):
    low, high = searched(model, X[:12] // 2), searched(model, X[12:], constraint=dxnb.Ball(4))
    (low + high).save(tmp_path / "both.dxnb")
    both = dxnb.load(tmp_path / "both.dxnb")
    np.testing.assert_array_equal(both.inputs, np.concatenate([low.inputs, high.inputs]))
    assert len(both.outcomes) == 24
    assert both.coverage["linear"].n_inputs == len(both)
    assert both._data.space.holds(both.inputs).all()
    assert not both._data.space.is_off_grid(both.inputs).any()
    assert "under no constraint" in repr(both)
    assert "under Ball" in repr(both)


def test_what_cannot_be_chosen_joined_or_sorted_is_refused(model, suite):
    for rows in (len(suite), "worst", [True, False], 0.5):
        with pytest.raises(dxnb.Error, match="does not choose among"):
            suite[rows]
    with pytest.raises(dxnb.Error, match="joins only another"):
        suite + suite.inputs
    with pytest.raises(dxnb.Error, match="differ in models"):
        suite + dxnb.explore({"other": model}, X, (X @ WEIGHTS).argmax(1))
    released = dxnb.load(next(file for file in FIXTURES if file.stem == "format1-suite"))
    assert len(released[:1] + released[:1]) == 2
    with pytest.raises(dxnb.Error, match="no confidence to sort by"):
        released.sorted()


def test_causes_follow_their_findings_into_parts_files_and_exports(digits, tmp_path):
    lenet, world = dxnb.zoo.models("digits")["lenet1"], dxnb.Conditions(rotate=30, shift=3)
    found = dxnb.explore(lenet, digits.x_test[:6], digits.y_test[:6], constraint=world, steps=2)
    plain = dxnb.explore(lenet, digits.x_test[:2], digits.y_test[:2])
    (found.sorted() + found[:1] + plain).save(tmp_path / "joined.dxnb")
    joined = dxnb.load(tmp_path / "joined.dxnb")
    assert joined.causes == [*found.sorted().causes, found.causes[0], None, None]
    np.testing.assert_array_equal(world.apply(joined.seeds[:-2], joined.causes[:-2], joined.domain), joined.inputs[:-2])
    with (joined.export(tmp_path / "out") / "index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(list((tmp_path / "out").glob("*.png"))) == len({row["file"] for row in rows}) == len(joined)
    assert [json.loads(row["cause as JSON"]) for row in rows] == json.loads(json.dumps(joined.causes))
    assert joined.plot()._repr_png_()
