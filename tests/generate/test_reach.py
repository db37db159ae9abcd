import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import layers, linear, mirror, rows

DOMAIN = dxnb.Domain(0, 1, levels=101)


@pytest.mark.parametrize(
    ("criterion", "seed", "value"),
    [
        (dxnb.NC(0.5, scaling="none"), 0.4, 0.51),
        (dxnb.SNAC(), 0.6, 0.71),
        (dxnb.NBC(), 0.3, 0.19),
        (dxnb.KMNC(), 0.1, 0.2),
        (dxnb.NC(0.5), 0.4, None),
        (dxnb.TKNC(), 0.4, None),
    ],
    ids=str,
)
def test_each_criterion(criterion, seed, value, tmp_path):
    model, x = mirror(3), rows([0.1, seed, 0.9])
    profile = dxnb.profile(model, rows([0, 0.2, 0], [1, 0.7, 1]))
    suite = dxnb.reach(model, x, ("a", 1), criterion=criterion, profile=profile, domain=DOMAIN, step_size=0.005)
    for inputs, is_covered in ((x, False), (suite.inputs, True)):
        assert (
            dxnb.cover(model, inputs, profile=profile, criteria=criterion).layers["a"].hits(criterion)[1].any()
            == is_covered
        )
    assert suite.predictions[0, 0] == suite.inputs[0, 1]
    if value:
        assert suite.inputs[0, 1] == np.float32(value)
    suite.save(tmp_path / "reached.dxnb")
    assert dxnb.load(tmp_path / "reached.dxnb").replay(model).all()


def test_off_dead_and_out_of_reach():
    model, x = linear([[10, 0, 0.3]], [-6, -1, 0], "relu"), rows([0.1])
    off, dead, weak = (
        dxnb.reach(model, x, ("out", index), criterion=dxnb.NC(0.5, scaling="none"), domain=DOMAIN)
        for index in range(3)
    )
    assert 0.66 <= off.inputs[0, 0] <= 0.69
    assert (len(dead), len(weak)) == (0, 0)
    assert "out[1] seems dead" in dead.notes[0]
    assert weak.notes[0].endswith("Its value was 0.3 where the search came nearest.")


def test_a_neuron_that_goes_off_with_its_rival_is_not_called_dead():
    model = linear([[1, 3]], [-0.2, 0.1], "relu")
    suite = dxnb.reach(model, rows([0.5]), ("out", 0), criterion=dxnb.TKNC(1), domain=DOMAIN)
    assert (len(suite), "dead" in suite.notes[0]) == (0, False)


def test_on_a_real_model(lenet, lenet_coverage, digits):
    neuron = next(neuron for neuron in lenet_coverage.uncovered("nc") if neuron[0] == "fc1")
    suite = dxnb.reach(lenet, digits.x_test[:4], neuron)
    assert all(neuron not in dxnb.cover(lenet, one[None]).uncovered("nc") for one in suite.inputs)
    assert len(suite) > 0


@pytest.mark.parametrize(
    ("neuron", "options", "message"),
    [
        ("a", {}, "neuron='a' is no neuron"),
        (("aa", 0), {}, "Did you mean 'a'"),
        (("a", 3), {}, "from 0 to 2"),
        (("one", 0), {}, "unreachable"),
        (("a", 0), {"criterion": "tknp"}, "patterns"),
        (("a", 0), {"criterion": "snac"}, "profile=None"),
    ],
)
def test_refusals(neuron, options, message):
    model = keras.Sequential([keras.Input((3,)), layers.Rescaling(1.0, name="a"), layers.Dense(1, name="one")])
    with pytest.raises(dxnb.Error, match=message):
        dxnb.reach(model, rows([0, 1, 0]), neuron, **options)
