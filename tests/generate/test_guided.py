"""`guided=True`."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras

SEED, LABEL, ABOVE_ZERO = np.zeros((1, 2), np.float32), [0], dxnb.NC(0, scaling="none")


def network():
    """It is wrong once x0 > 0.2, and its one neuron that is off at the seed comes on once x1 > 0.6."""
    layers = [keras.layers.Dense(2, "relu", name="hidden"), keras.layers.Dense(2, name="out")]
    model = keras.Sequential([keras.Input((2,)), *layers], name="net")
    model.set_weights([np.eye(2), np.array([1, -0.6]), np.array([[0, 10.0], [0, 0]]), np.array([13.0, 1])])
    return model


def explore(eps, **options):
    options = {"constraint": dxnb.Ball(eps), "domain": dxnb.Domain(0, 1), "criterion": ABOVE_ZERO, **options}
    return dxnb.explore(network(), SEED, LABEL, step_size=0.05, **options)


def test_a_finding_covers_its_neuron_and_shrinking_keeps_both():
    plain, guided = explore(1), explore(1, guided=True)
    assert plain.coverage["net"].uncovered("nc") == [("hidden", 1)]
    assert guided.coverage["net"].uncovered("nc") == []
    assert guided.inputs[0, 0] > 0.2
    assert 0.6 < guided.inputs[0, 1] < 0.6 * 16 / 15 + 0.01
    assert guided.replay(network()).all()


def test_it_falls_back_to_the_plain_finding_where_the_neuron_is_out_of_reach():
    plain, guided = explore(0.5), explore(0.5, guided=True)
    np.testing.assert_array_equal(guided.inputs, plain.inputs)
    assert any("1 finding covered none" in note for note in guided.notes)


@pytest.mark.parametrize("constraint", [None, "occlusion", "lighting", dxnb.Conditions(rotate=30, shift=3)], ids=str)
def test_it_loses_no_finding(constraint, lenets, digits):
    x, options = digits.x_test[:8], {"constraint": constraint, "steps": 8}
    plain, guided = dxnb.explore(lenets, x, **options), dxnb.explore(lenets, x, guided=True, **options)
    assert set(guided.seed_index) >= set(plain.seed_index) > set()
    assert guided.replay(lenets).all()


def test_it_covers_more_neurons_that_no_seed_does_and_rewinds(lenets, digits):
    x = digits.x_test[:12]
    search = dxnb.Search(lenets, x, guided=True, steps=25)
    guided, plain = search.run(), dxnb.explore(lenets, x, steps=25)
    rare = {name: set(dxnb.cover(model, x, criteria="nc").uncovered("nc")) for name, model in lenets.items()}
    gains = [sum(len(rare[name] - set(it.coverage[name].uncovered("nc"))) for name in rare) for it in (guided, plain)]
    assert gains[0] > 1.5 * gains[1] > 0
    search.rewind(search.n_steps - 2)
    np.testing.assert_array_equal(search.run().inputs, guided.inputs)


def test_it_needs_a_weight_on_the_neurons():
    with pytest.raises(dxnb.Error, match="guided=True aims at neurons, and lambda2=0 at none"):
        explore(1, guided=True, lambda2=0)
