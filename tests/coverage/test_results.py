"""Reading, merging and printing results."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.text import percent
from dxnb.coverage import gate
from tests.networks import layers, may_run_eagerly, mirror, mlp, rows


def test_defaults_follow_the_profile(x):
    model = mlp()
    assert [c.name for c in dxnb.cover(model, x).criteria] == ["nc", "tknc", "tknp"]
    cov = dxnb.cover(model, x, profile=dxnb.profile(model, x, layers="out", neurons="element"))
    assert [c.name for c in cov.criteria] == ["nc", "kmnc", "nbc", "snac", "tknc", "tknp"]
    assert (list(cov.layers), cov.neurons, cov.left_out) == (
        ["out"],
        "element",
        {"hidden": "is not among the chosen layers"},
    )


def test_layers_add_up_to_the_whole(lenet_coverage):
    for name in ("nc", "kmnc", "nbc", "snac", "tknc"):
        assert sum(layer[name] * layer.n_neurons for layer in lenet_coverage.layers.values()) / 268 == pytest.approx(
            lenet_coverage[name]
        )
    assert len(lenet_coverage.uncovered("nc")) == round(268 * (1 - lenet_coverage["nc"]))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda cov: cov["nc"], r"ambiguous.*NC\(threshold=0.1\) and NC\(threshold=0.9\)"),
        (lambda cov: cov["kmnc"], "not measured.*with a profile"),
        (lambda cov: cov[dxnb.NC(0.5)], "not measured"),
        (lambda cov: cov.layers["hiden"], "Did you mean 'hidden'"),
        (lambda cov: cov.layers["out"]["tknp"], "a pattern spans all layers"),
        (lambda cov: cov | 3, "not with a int"),
    ],
)
def test_bad_questions(x, ask, message):
    cov = dxnb.cover(mlp(), x, criteria=[dxnb.NC(0.1), dxnb.NC(0.9), "TKNP"])
    assert ("tknp" in cov, "kmnc" in cov, "nope" in cov.layers) == (True, False, False)
    with pytest.raises(dxnb.Error, match=message):
        ask(cov)


def test_meaningless_merges_say_what_differs(x):
    model = mlp()
    profile = dxnb.profile(model, x)
    base, plain = dxnb.cover(model, x, profile=profile), dxnb.cover(model, x)
    for left, right, what in [
        (plain, dxnb.cover(mirror(4), x), "architecture"),
        (plain, dxnb.cover(mlp(seed=1), x), "weights"),
        (plain, dxnb.cover(model, x, neurons="element"), "neurons"),
        (plain, dxnb.cover(model, x, layers="out"), "layers"),
        (plain, base, "criteria .only one has KMNC"),
        (base, dxnb.cover(model, x, profile=dxnb.profile(model, 1.1 * x)), "profile"),
    ]:
        for merge in (left.__or__, left.__sub__):
            with pytest.raises(dxnb.Error, match=f"differ in {what}"):
                merge(right)


def test_names_and_freezing_are_no_part_of_a_fingerprint(x):
    first, again = (
        keras.Sequential([keras.Input((4,)), layers.Dense(5), layers.BatchNormalization()]) for _ in range(2)
    )
    again.set_weights(first.get_weights())
    again.trainable = False
    profile = dxnb.profile(first, x)
    theirs = dxnb.cover(again, x[:9], profile=profile)
    assert list(theirs.layers) == [layer.name for layer in again.layers] != list(profile.low)
    assert (dxnb.cover(first, x[9:], profile=profile) | theirs)["kmnc"] == dxnb.cover(first, x, profile=profile)["kmnc"]


def test_results_are_read_only(lenet_profile):
    with pytest.raises(ValueError, match="read-only"):
        lenet_profile.low["fc1"][0] = 1


@pytest.mark.parametrize(
    ("count", "text"), [(0, "0%"), (1, "<0.1%"), (5000, "50.0%"), (9999, "99.9%"), (10_000, "100%")]
)
def test_rounding_never_flatters(count, text):
    assert percent(count, 10_000) == text


@may_run_eagerly
def test_plain_text():
    model = keras.Sequential(
        [keras.Input((4,)), layers.Rescaling(1.0, name="a\x1b[2J"), layers.Flatten(name="f")], name="m"
    )
    assert repr(dxnb.cover(model, rows([0, 1, 2, 9]))).splitlines() == [
        "Coverage of m: 1 input, 4 channel neurons in 1 layer",
        "",
        "  NC(threshold=0.5)  25.0%  1 of 4 neurons",
        "  TKNC(k=1)          25.0%  1 of 4 neurons",
        "  TKNP(k=1)              1  distinct patterns",
        "",
        "  layer     neurons     NC   TKNC",
        "  a\\x1b[2J        4  25.0%  25.0%",
        "",
        "A neuron is one channel of a layer's output, averaged over space or time.",
        "Not counted: f (only rearranges or passes on values).",
    ]


@pytest.mark.parametrize(("amount", "passes"), [("66.6", True), ("66.67%", False), ("0%", True), ("100", False)])
def test_a_gate_compares_exactly(amount, passes):
    cov = dxnb.cover(mirror(3), rows([0, 1, 1]))
    assert (gate.gate("nc", amount).shortfall(cov) is None) == passes


def test_patterns_outlast_the_ring_on_the_device():
    x = np.zeros((2**20 + 2**18, 3), np.float32)
    x[0, 1] = x[-1, 2] = 1
    cov = dxnb.cover(mirror(3), x, criteria="tknp", batch_size=2**17)
    assert (cov["tknp"], cov.notes) == (3, [])
    assert "lower bound" in dxnb.cover(mirror(3), x, criteria="tknp", batch_size=len(x)).notes[0]
