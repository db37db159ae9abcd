import inspect

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.excitable.games import adder
from tests.networks import assert_same_suite, classes, layers, linear, rows

SMALL = {"gradient": {"steps": 10}, "swarm": {"steps": 3, "particles": 6}}
WIDE = dxnb.Domain(-9, 9)


@pytest.mark.parametrize("method", SMALL)
def test_findings_are_real_and_survive_saving(lenet, digits, method, tmp_path):
    x, y = digits.x_test[:12], digits.y_test[:12]
    suite = dxnb.sense(lenet, x, y, eps=0.1, method=method, **SMALL[method])
    levels = suite.inputs * 255
    assert len(suite) >= 4
    np.testing.assert_allclose(levels, levels.round(), atol=1e-3)
    assert 0 <= suite.inputs.min() <= suite.inputs.max() <= 1
    assert suite.distance("inf").max() <= 0.1
    assert (classes([lenet], suite.inputs, batch_size=1)[:, 0] != y[suite.seed_index]).all()
    lengths = np.where(suite.outcomes == "exhausted", SMALL[method]["steps"], 0)
    lengths[suite.seed_index] = suite.steps
    assert (~np.isnan(suite.fitness)).sum(1).tolist() == (lengths + 1).tolist()
    assert not suite.fitness[:, 0].any()
    assert (suite.fitness[suite.seed_index, suite.steps] > 0.03).all()
    suite.save(tmp_path / "suite.dxnb")
    loaded = dxnb.load(tmp_path / "suite.dxnb")
    assert_same_suite(suite, loaded)
    np.testing.assert_array_equal(loaded.fitness, suite.fitness)
    assert loaded.replay(lenet).all()
    assert "on the share of excitable neurons" in repr(loaded)


@pytest.mark.parametrize("method", SMALL)
def test_the_fitness_by_hand(method):
    # FGSM moves each neuron by eps, so their values are 4, 3, 1 and 0 eps, and the bar is at 2 or at 0.8 eps.
    options = {"eps": 0.1, "method": method, "domain": WIDE, "tolerance": 9, "layers": "a", **SMALL[method]}
    for threshold, share in [(0.5, 0.5), (0.2, 0.75)]:
        suite = dxnb.sense(adder([4, 3, -1, 0]), rows([1, 0, 0, 0]), [3], threshold=threshold, **options)
        assert (suite.outcomes.tolist(), suite.fitness[0, 0], suite.fitness[0, -1]) == (["exhausted"], 0, share)


def test_the_count_alone_leads_to_failures_and_the_swarm_never_loses_ground(model, x):
    y, options = classes([model], x)[:, 0], {"domain": WIDE, "eps": 0.2}
    by_count = dxnb.sense(model, x, y, lambda1=0, **options)
    assert len(by_count) >= 0.7 * len(dxnb.attack(model, x, y, **options)) > 3
    swarm = dxnb.sense(model, x, y, method="swarm", particles=8, **options)
    gains = np.diff(swarm.fitness[swarm.outcomes == "exhausted", 1:])
    assert (gains >= 0).all()
    assert gains.any()


def test_it_reaches_a_class_that_is_not_the_nearest():
    # Class 1 is nearer, but only class 2 can be reached, and the two pull opposite ways.
    model, options = linear([[0, 1, -6]], [0, -1.5, -5], "softmax"), {"eps": 1, "domain": WIDE}
    assert len(dxnb.attack(model, rows([0]), [0], method="bim", **options)) == 0
    assert dxnb.sense(model, rows([0]), [0], **options).predictions.tolist() == [[2]]


@pytest.mark.parametrize("method", SMALL)
def test_stepping_and_batching_change_nothing(model, x, method):
    x, options = x[:12], {"eps": 0.4, "method": method, "domain": dxnb.Domain(-4, 4, levels=161), **SMALL[method]}
    y = classes([model], x)[:, 0]
    suite = dxnb.sense(model, x, y, **options)
    search = dxnb.SenseSearch(model, x, y, batch_size=5, **options)
    search.step(3)
    search.rewind(2)
    assert np.isnan(search.suite.fitness[5:, 1]).all()
    assert 0 < len(suite) < 12
    assert_same_suite(search.run(), suite)
    np.testing.assert_array_equal(search.suite.fitness, suite.fitness)


@pytest.mark.parametrize("method", SMALL)
def test_a_change_of_eps_applies_from_there_on(method):
    model = linear([[0, 10]], [0, -5], "softmax")
    search = dxnb.SenseSearch(
        model, rows([0.2]), [0], eps=0.1, domain=dxnb.Domain(0, 1), method=method, **SMALL[method]
    )
    search.step()
    search.change(eps=0.35)
    assert 0.5 < search.run().inputs.item() <= 0.5501
    search.rewind()
    for change, message in [({"constraint": None}, "does not go with sense"), ({"lambda2": 1}, "steers by coverage")]:
        with pytest.raises(dxnb.Error, match=message):
            search.change(**change)


def test_a_recurrent_multilabel_model():
    model = keras.Sequential([keras.Input((3, 2)), layers.LSTM(4), layers.Dense(2, "sigmoid")])
    x = np.random.default_rng(0).normal(size=(8, 3, 2)).astype(np.float32)
    suite = dxnb.sense(model, x, model(x).numpy() > 0.5, eps=1, domain=WIDE, steps=4)
    assert len(suite) > 4
    assert ((model(suite.inputs).numpy() > 0.5) != suite.labels).any(1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": 0}, "eps=0 is too small"),
        ({"method": "pso"}, "method='pso' is unknown"),
        ({"particles": 5}, "particles=5 is for method='swarm'"),
        ({"method": "swarm", "particles": 0}, "particles=0 is not a count"),
        ({"threshold": -1}, "threshold=-1 is too small"),
        ({"y": None}, "y=None"),
        ({"y": [0]}, "does not match the 40 inputs"),
    ],
)
def test_refusals(model, x, y, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.sense(model, x, **{"y": y, **options})


@pytest.mark.parametrize(("function", "by_hand"), [(dxnb.sense, dxnb.SenseSearch), (dxnb.explore, dxnb.Search)])
def test_a_search_by_hand_has_the_same_defaults(function, by_hand):
    parameters = dict(inspect.signature(function).parameters)
    for only_in_one_go in ("checkpoint", "client", "build"):
        parameters.pop(only_in_one_go, None)
    assert parameters == inspect.signature(by_hand).parameters
