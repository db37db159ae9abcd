"""`find_gaps` on sets whose gaps are known, because the test made them."""

import math

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.coverage.gaps import sample
from dxnb.coverage.gaps.ranges import Ranges
from dxnb.coverage.gaps.shortfall import Members, Shortfalls
from tests.networks import layers, linear, mirror

# Six blobs, each at a corner, so that no single column marks one.
CORNERS = 6 * np.array([[0, 0, 1], [0, 1, 0], [1, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)


def blobs(count, seed, without=()):
    random = np.random.default_rng(seed)
    kinds = random.choice([kind for kind in range(6) if kind not in without], count)
    return CORNERS[kinds] + random.normal(0, 0.7, (count, 3)).astype(np.float32), kinds


@pytest.fixture(scope="module")
def model():
    """It says 1 where the first column is above 3, so each class holds three blobs."""
    head = layers.Dense(2, "softmax")
    built = keras.Sequential([keras.Input((3,)), layers.Rescaling(1.0), head])
    head.set_weights([np.array([[0, 5], [0, 0], [0, 0]]), np.array([0, -15])])
    return built


@pytest.fixture(scope="module")
def train():
    return blobs(3000, 0)


@pytest.fixture(scope="module")
def gaps(model, train):
    return dxnb.find_gaps(model, blobs(600, 1, without=[3])[0], train[0], class_names=["<low>", "$high$"])


def test_a_kind_that_no_label_marks_is_found_whole(gaps, train):
    (region,) = gaps.regions
    assert sorted(region.train_index) == np.flatnonzero(train[1] == 3).tolist()
    assert (region.n_test, region.expected) == (0, pytest.approx(600 * (train[1] == 3).mean()))
    assert (region.classes, region.whole_class) == ({"$high$": 1}, None)
    assert repr(gaps).startswith("1 gap in 600 tests: a kind of input (100% class $high$) has no test where")
    assert set(region.columns) == {"column 0", "column 1", "column 2"}


def test_the_map_holds_each_points_own_input(gaps, train):
    points, x_test = gaps._map, blobs(600, 1, without=[3])[0]
    for is_test, index, x in zip(points.is_test, points.index, points.inputs, strict=True):
        np.testing.assert_array_equal(x, (x_test if is_test else train[0])[index])
    assert (train[1][points.index[gaps._examples(0)]] == 3).sum() == 10
    xy, kinds = points.xy[~points.is_test], train[1][points.index[~points.is_test]]
    neighbours = np.linalg.norm(xy[:, None] - xy, axis=2).argsort(1)[:, 1]
    assert (kinds[neighbours] == kinds).mean() > 0.95


def test_sets_from_one_source_or_only_a_little_apart_have_no_gap(model, train):
    x, kinds = blobs(6000, 2)
    assert [dxnb.find_gaps(model, part, train[0]).regions for part in np.split(x[:1500], 3)] == [[]] * 3
    thinned = x[(kinds != 3) | (np.arange(6000) % 10 < 7)]
    assert repr(dxnb.find_gaps(model, thinned, train[0])).startswith("No gap found")


def test_the_p_value_and_the_least_share_by_hand():
    def members(counts):
        clusters = np.repeat([0, 1], counts)
        return Members(clusters, np.full(len(clusters), -1), np.zeros((len(clusters), 0)))

    ranges = Ranges(np.zeros((400, 0)), np.zeros(0))
    shortfalls = Shortfalls(members([1, 199]), members([40, 360]), 1 - np.eye(2), np.ones((2, 2), bool), ranges)
    (gap,) = shortfalls.found()
    # With half its share, one in five of the cluster's 41 inputs would be a test. Two clusters were tried.
    assert (gap.clusters, gap.p_value) == ((0,), pytest.approx(2 * (0.8**41 + 41 * 0.2 * 0.8**40)))
    assert shortfalls.detectable() == max(0.5, math.log(2 / 0.05) / math.log(1.25) / 400)


def test_missing_classes_are_named_with_or_without_labels(lenet, digits):
    kept = ~np.isin(digits.y_test, (3, 7))
    found = dxnb.find_gaps(lenet, digits.x_test[kept], digits.x_train)
    assert sorted(region.whole_class for region in found.regions) == ["3", "7"]
    kept = np.flatnonzero(digits.y_test != 7)[::9]
    labels = {"y_test": digits.y_test[kept], "y_train": np.eye(10)[digits.y_train]}
    (region,) = dxnb.find_gaps(lenet, digits.x_test[kept], digits.x_train, **labels).regions
    assert region.summary == "Class 7 is missing, with no test where 10 were expected."
    assert sorted(region.train_index) == np.flatnonzero(digits.y_train == 7).tolist()


def test_too_few_tests_are_said_to_be_so(model, train):
    found = dxnb.find_gaps(model, CORNERS[:2], train[0])
    assert (found.regions, found.detectable) == ([], 1)
    assert repr(found).startswith("Too few inputs to tell")
    assert found.notes[0].startswith("No test is of class 1")
    assert dxnb.find_gaps(model, CORNERS[:1], CORNERS[:1]).detectable == 1


def test_a_range_of_a_column_that_the_model_ignores():
    def people(count, seed):
        random = np.random.default_rng(seed)
        return pd.DataFrame({"pay": random.normal(size=count), "age": random.integers(20, 40, count)})

    model, test, train, pool = linear([[1], [0]], [0]), people(800, 1), people(2000, 0), people(200, 2)
    found = dxnb.find_gaps(model, test[test.age < 36], train)
    (region,) = found.regions
    assert (region.columns, region.classes) == ({"age": "36 or more"}, {})
    assert region.summary.startswith("Rows in which age is 36 or more (outputs of -1.")
    assert sorted(region.train_index) == np.flatnonzero(train.age >= 36).tolist()
    old = np.flatnonzero(pool.age >= 36)
    assert sorted(dxnb.prioritize(model, pool, by=found)[: len(old)]) == old.tolist()


def test_a_saved_result_is_whole_and_still_orders_a_pool(gaps, model, tmp_path):
    gaps.save(tmp_path / "gaps.dxnb")
    loaded, (pool, kinds) = dxnb.load(tmp_path / "gaps.dxnb"), blobs(300, 3)
    assert (repr(loaded), loaded.settings, loaded.detectable) == (repr(gaps), gaps.settings, gaps.detectable)
    np.testing.assert_array_equal(loaded.regions[0].train_index, gaps.regions[0].train_index)
    assert loaded.plot()._repr_png_() == gaps.plot()._repr_png_()
    rebuilt = keras.Sequential([keras.Input((3,)), layers.Rescaling(1.0, name="renamed"), layers.Dense(2, "softmax")])
    rebuilt.set_weights(model.get_weights())
    order = dxnb.prioritize(rebuilt, pool, by=loaded, batch_size=64)
    assert sorted(order) == list(range(300))
    assert (kinds[order[: (kinds == 3).sum()]] == 3).all()


def test_a_long_sorted_stream_is_sampled_evenly(model, train, monkeypatch):
    monkeypatch.setattr(sample, "MOST_JUDGED", 900)
    order = np.argsort(train[1], kind="stable")
    stream = iter(np.split(train[0][order], 30))
    found = dxnb.find_gaps(model, blobs(600, 1, without=[3])[0], stream)
    (region,) = found.regions
    assert (found.n_train, set(train[1][order][region.train_index])) == (900, {3})
    assert region.expected == pytest.approx(100, abs=20)
    assert "Of the 3,000 inputs of x_train, a random 900 were compared." in found.notes


def test_an_interrupt_keeps_the_training_inputs_so_far(model, train):
    def stream():
        yield from np.split(train[0], 3)
        raise KeyboardInterrupt

    with pytest.raises(dxnb.Interrupted) as caught:
        dxnb.find_gaps(model, blobs(600, 1, without=[3])[0], stream(), batch_size=1000)
    partial = caught.value.partial
    assert (partial.complete, len(partial.regions), partial.n_train >= 2000) == (False, 1, True)


def test_inputs_that_overflow_are_left_out(train):
    model, x = linear(1e30 * np.eye(3), [0, 0, 0]), train[0] * 1e-30
    found = dxnb.find_gaps(model, np.vstack([x[:200], [[1e30] * 3]]), x)
    assert (found.n_test, found.notes) == (200, ["1 input of x_test gave NaN or infinity, and did not count."])


def test_refusals(gaps, model, train):
    x, kinds = train[0][:50], train[1][:50]
    table = pd.DataFrame(x, columns=list("abc"))
    for arguments, options, message in [
        ((x, x[:0]), {}, "x_train=.* holds no inputs"),
        ((x, x[:, :2]), {}, "x_train"),
        ((x[:, :2], x), {}, "x_test"),
        ((table, table[list("cba")]), {}, "Put them in one order"),
        ((x, x), {"y_train": kinds}, "y_train= is given and y_test= is not"),
        ((x, x), {"y_test": kinds % 2, "y_train": kinds}, "y_train holds .* classes are 0 to 1"),
        ((x, tf.data.Dataset.from_tensors(x)), {"y_test": kinds % 2, "y_train": [0]}, "y_train=.* the 50 inputs"),
        ((x, tf.data.Dataset.from_tensors(x).repeat()), {}, "x_train is an endless dataset"),
        ((x, x), {"class_names": list("abc")}, "3 names for 2 outputs"),
        ((x, x), {"domain": dxnb.Domain(0, 1, names=["a"])}, "domain= names 1 columns"),
        ((x, x), {"task": "guess"}, "task='guess' is unknown"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.find_gaps(model, *arguments, **options)
    retrained = keras.models.clone_model(model)
    for other, options, message in [
        (mirror(3), {}, "whose architecture differs"),
        (retrained, {}, "other weights"),
        (model, {"criteria": "nc"}, "criteria= does not go with by=gaps"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.prioritize(other, x, by=gaps, **options)
