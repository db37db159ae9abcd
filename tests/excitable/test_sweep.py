"""Conductance, against hand-worked cases and a plain implementation."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.excitable.games import adder, assert_same_excitation
from tests.networks import Subclassed, layers, mlp, rows


def sweep(*arguments, **options):
    return dxnb.excite(*arguments, method="sweep", **options)


def plain_conductance(weights, x, perturbed, label, n_steps):
    """Of `mlp`'s hidden layer and its logits, with the gradients worked out by hand."""
    first, first_bias, second, second_bias = (part.astype(float) for part in weights)
    hidden = np.maximum(np.linspace(x, perturbed, n_steps + 1) @ first + first_bias, 0)
    logits = hidden @ second + second_bias
    by_logit = np.exp(logits) / np.exp(logits).sum(1, keepdims=True) - np.eye(3)[label]
    pairs = (hidden, by_logit @ second.T), (logits, by_logit)
    return [(np.diff(values, axis=0) * (gradient[1:] + gradient[:-1]) / 2).sum(0) for values, gradient in pairs]


def test_each_neuron_of_a_sum_gets_its_part_of_the_square():
    ex = sweep(adder([1, 2, -1]), rows([0, 0, 0]), [0], perturbed=rows([1, 1, 0]))
    np.testing.assert_allclose(ex.values["a"], [[1 * 3, 2 * 3, 0]], 1e-6)
    np.testing.assert_allclose([ex.total["a"], ex.total["out"], ex.loss_change], 9, 1e-6)


@pytest.mark.parametrize(("make", "steps"), [(mlp, 16), (mlp, 3), (Subclassed, 16)])
def test_it_is_the_plain_sum_over_the_steps(x, y, make, steps):
    model = make()
    model(x)
    ex = sweep(model, x[:6], y[:6], perturbed=x[6:12], steps=steps, batch_size=4)
    for row in range(6):
        expected = plain_conductance(model.get_weights(), x[row], x[6 + row], y[row], steps)
        for values, wanted in zip(ex.values.values(), expected, strict=True):
            np.testing.assert_allclose(values[row], wanted, atol=1e-5)


def test_it_is_another_game_than_path_where_a_skip_connection_moves_too():
    x = keras.Input((1,))
    model = keras.Model(x, layers.Add(name="sum")([x, layers.Rescaling(2.0, name="side")(x)]))
    ex = sweep(model, rows([0]), [0], perturbed=rows([1]))
    # Two thirds of 3². Under `path` the skip connection stays clean, and the layer gets 2².
    np.testing.assert_allclose([ex.values[key][0, 0] for key in ("side", "sum")], [6, 9], rtol=1e-5)
    assert "goes past side" in ex.notes[-1]


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_tokens_move_at_their_embedding(dtype):
    parts = [layers.Embedding(4, 2, mask_zero=True, name="words"), layers.GlobalAveragePooling1D(name="mean")]
    model = keras.Sequential([keras.Input((3,), dtype=dtype), *parts, layers.Dense(1, use_bias=False)])
    model.set_weights([rows([9, 9], [0, 0], [7, 7], [2, 4]), rows([1], [1])])
    ex = sweep(model, np.array([[1, 1, 0]]), [0], perturbed=np.array([[3, 1, 0]]))
    for key in ("words", "mean"):  # The mean moves by (1, 2), and the output by 3.
        np.testing.assert_allclose(ex.values[key], [[3, 6]], 1e-5)


def test_pixels_of_8_bits_move_level_by_level():
    x = keras.Input((2,), dtype="uint8")
    halved = layers.Rescaling(0.5, name="a")(keras.ops.cast(x, "float32"))
    model = keras.Model(x, keras.ops.sum(halved, 1, True))
    ex = sweep(model, np.uint8([[0, 0]]), [0], perturbed=np.uint8([[16, 48]]))
    np.testing.assert_allclose(ex.values["a"], [[8 * 32, 24 * 32]], 1e-5)


def test_too_few_steps_are_noted():
    model, ends = adder([40], -20, "tanh"), {"x": rows([0]), "y": [-1], "perturbed": rows([1])}
    assert "steps=2" in sweep(model, **ends, steps=2).notes[-1]
    fine = sweep(model, **ends, steps=200)
    assert not [note for note in fine.notes if "steps" in note]
    np.testing.assert_allclose(fine.total["a"], 4, 1e-3)


def test_it_is_saved_and_named_as_what_it_is(lenet, digits, tmp_path):
    ex = sweep(lenet, digits.x_test[:4], digits.y_test[:4], eps=0.1)
    np.testing.assert_allclose(ex.total["fc1"], ex.loss_change, rtol=0.15)
    ex.save(tmp_path / "sweep.dxnb")
    assert_same_excitation(loaded := dxnb.load(tmp_path / "sweep.dxnb"), ex)
    assert "16 steps, which are not Shapley values" in repr(loaded)
    with pytest.raises(dxnb.Error, match="no standard errors"):
        ex.stderr["fc1"]
    with pytest.raises(dxnb.Error, match="steps=0"):
        sweep(lenet, digits.x_test[:4], digits.y_test[:4], steps=0)
