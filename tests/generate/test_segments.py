"""Models with a class for each pixel or step."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.model.segment import Segment

LEVELS = dxnb.Domain(0, 1, levels=101)
# Twenty pixels, from 0.30 to 0.49. All are of class 0 until they pass 0.505.
RAMP = np.linspace(0.3, 0.49, 20, dtype=np.float32).reshape(1, 4, 5, 1)
DARK = np.zeros((1, 4, 5), int)


def threshold(bar=0.505, activation="softmax"):
    n_units = 1 if activation == "sigmoid" else 2
    model = keras.Sequential([keras.Input((4, 5, 1)), keras.layers.Dense(n_units, activation)])
    model.set_weights([np.array([[0, 100.0]])[:, -n_units:], np.array([0, -100 * bar])[-n_units:]])
    return model


@pytest.mark.parametrize(
    ("activation", "options", "n_wrong"),
    [
        ("softmax", {}, 3),
        (None, {"task": "classify", "tolerance": 0.5}, 11),
        ("sigmoid", {"task": "segment", "tolerance": 0.25}, 6),
    ],
)
def test_an_input_fails_once_over_the_share_of_its_pixels_do(activation, options, n_wrong, tmp_path):
    model, world = threshold(activation=activation), dxnb.Conditions(brightness=0.2)
    suite = dxnb.explore(model, RAMP, DARK, constraint=world, domain=LEVELS, class_names=["dark", "lit"], **options)
    assert suite.causes == [{"brightness": pytest.approx(0.01 * (1 + n_wrong))}]
    np.testing.assert_array_equal(suite.predictions[0, 0], RAMP[0, ..., 0] > 0.495 - 0.01 * n_wrong)
    np.testing.assert_array_equal(suite.labels, DARK)
    assert suite.confidence == pytest.approx([n_wrong / 20])
    suite.save(tmp_path / "suite.dxnb")
    loaded = dxnb.load(tmp_path / "suite.dxnb")
    assert [loaded.replay(threshold(bar, activation))[0] for bar in (0.505, 0.515)] == [True, False]
    with pytest.warns(dxnb.Warning, match="npy"):
        index = (loaded.export(tmp_path / "out") / "index.csv").read_text("utf-8")
    assert f"lit {5 * n_wrong}.0%" in index
    loaded.plot()


def test_stress_compare_and_scan_count_an_input_wrong_by_the_same_share():
    x, y = np.repeat(RAMP, 200, 0), np.repeat(DARK, 200, 0)
    curves = dxnb.stress(threshold(), x, y, conditions=dxnb.Conditions(brightness=0.2), domain=LEVELS)
    assert curves.accuracy["brightness"][[0, -1]] == pytest.approx([1, 0.5], abs=0.1)  # Half are darkened.
    # Two pixels of the twenty pass 0.475, and three pass 0.465.
    versions = [dxnb.compare(threshold(), threshold(bar), x, y) for bar in (0.475, 0.465)]
    assert [(len(it.worse), it.regressed) for it in versions] == [(0, False), (200, True)]
    versions[1].plot()
    report = dxnb.scan(threshold(0.465), x, y, train=(x / 2, y), baseline=threshold(), domain=LEVELS)
    assert (report.accuracy, report._failed) == (0, [])
    assert "regression" in [it.kind for it in report.problems]


def test_an_attack_needs_room_for_enough_pixels():
    one_hot = np.eye(2)[DARK]
    outcomes = [dxnb.attack(threshold(), RAMP, one_hot, eps=eps, domain=LEVELS).outcomes[0] for eps in (0.03, 0.04)]
    assert outcomes == ["exhausted", "found"]


def test_models_disagree_at_over_the_share_of_the_pixels():
    models = {"low": threshold(), "high": threshold(0.555)}
    options = {"constraint": dxnb.Lighting(0.3), "domain": LEVELS, "task": "segment"}
    suite = dxnb.explore(models, RAMP, tolerance=0.2, **options)
    assert (suite.predictions[0, 0] != suite.predictions[0, 1]).sum() == 5
    assert not dxnb.explore(models, RAMP, tolerance=0.25, **options)  # Only five pixels fit between their bars.


def test_a_function_with_a_class_for_each_step_is_recognised():
    def tag(x):
        return np.concatenate([x <= 0.505, x > 0.505], -1).astype(np.float32)

    suite = dxnb.explore(tag, RAMP, DARK, constraint=dxnb.Conditions(brightness=0.2), domain=LEVELS)
    assert suite.causes == [{"brightness": 0.04}]


def test_the_margin_is_that_of_the_first_place_too_many():
    outputs = np.float32([[[3, 0, 0, 2, 1, 0, 0, 5]]])  # For class 0, margins of 3, -2, 1 and -5.
    margins = [Segment(8, (4,), share).margins(outputs, np.zeros((1, 4), int)) for share in (0.1, 0.25, 0.5, 0.9)]
    assert np.ravel(margins).tolist() == [-5, -2, 1, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "segment", "tolerance": 5}, "tolerance=5 is the share"),
        ({"y": DARK[:, 0]}, r"y has 5 values.*in the shape \(4, 5\)"),
        ({"y": DARK + 2}, "y holds 2 for input 0"),
        ({"class_names": ["a", "b", "c"]}, "3 names for 2"),
        ({"constraint": dxnb.Conditions(rotate=5)}, "rotate= moves"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore(threshold(), RAMP, **{"y": DARK, "domain": LEVELS, **options})


def test_a_classifier_is_no_segmenter(lenet, digits):
    with pytest.raises(dxnb.Error, match=r"gives outputs of shape \(10,\)"):
        dxnb.explore(lenet, digits.x_test[:2], digits.y_test[:2], task="segment")
