"""Surprise on each kind of model: familiar inputs pass, foreign ones do not, and a monitor says the same."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core import nests
from tests.networks import Subclassed, layers

pytestmark = pytest.mark.filterwarnings("ignore:The inputs run from")


def numbers(*shape):
    return lambda random, count, odd: np.float32(random.normal(4 * odd, 1, (count, *shape)))


def tokens(random, count, odd):
    return (random.integers(1, 10, (count, 12)) + 10 * odd) * (np.arange(12) < random.integers(6, 13, (count, 1)))


def sentences(random, count, odd):
    return tf.constant([" ".join(random.choice(list("xyz" if odd else "abcdef"), 8)) for _ in range(count)])


def pairs(random, count, odd):
    return {"left": numbers(3)(random, count, False), "right": numbers(3)(random, count, 2 * odd)}


def regressor():
    return keras.Sequential([keras.Input((5,)), layers.Dense(70, "relu"), layers.Dense(1)])


def masked():
    return keras.Sequential(
        [keras.Input((None,), dtype="int32"), layers.Embedding(20, 12, mask_zero=True), layers.GlobalAveragePooling1D()]
    )


def reader():
    words = layers.TextVectorization(vocabulary=list("abcdefxyz"), output_sequence_length=8)
    return keras.Sequential([keras.Input((), dtype="string"), words, layers.Embedding(11, 8)])


def siamese():
    inputs, shared = {name: keras.Input((3,), name=name) for name in ("left", "right")}, layers.Dense(6)
    both = layers.Concatenate()([shared(inputs["left"]), shared(inputs["right"])])
    return keras.Model(inputs, [layers.Dense(2, "softmax")(both), layers.Dense(1)(both)])


def convolutional():
    return keras.Sequential([keras.Input((6, 6, 1)), layers.Conv2D(5, 3), layers.Flatten(), layers.Dense(2)])


def deep():
    return keras.Sequential([keras.Input((4,)), *(layers.Dense(6, dtype="mixed_float16") for _ in range(12))])


def with_a_dead_layer():
    constant = layers.Dense(3, kernel_initializer="zeros", bias_initializer="ones")
    return keras.Sequential([keras.Input((4,)), layers.Dense(4), constant, layers.Dense(2, kernel_initializer="zeros")])


def logistic():
    return keras.Sequential([keras.Input((4,)), layers.Dense(4, "sigmoid")])


@pytest.mark.parametrize(
    ("build", "draw", "neurons"),
    [
        (regressor, numbers(5), "channel"),
        (masked, tokens, "channel"),
        (reader, sentences, "channel"),
        (siamese, pairs, "channel"),
        (convolutional, numbers(6, 6, 1), "element"),
        (deep, numbers(4), "channel"),
        (with_a_dead_layer, numbers(4), "channel"),
        (logistic, numbers(4), "channel"),
        (Subclassed, numbers(4), "channel"),
    ],
)
def test_kinds_of_model(build, draw, neurons, tmp_path):
    model, random = build(), np.random.default_rng(0)
    profile = dxnb.profile(model, draw(random, 1500, False), neurons=neurons)
    x = draw(random, 300, True)
    clean, foreign = (dxnb.surprise(model, it, profile=profile) for it in (draw(random, 300, False), x))
    assert (clean.drifted, foreign.drifted) == (False, True)
    assert clean.share < 0.04
    assert foreign.share > 0.7
    with dxnb.monitor(model, profile=profile) as mon:
        model(nests.map_structure(tf.constant, x))
    np.testing.assert_allclose(mon.surprise.scores, foreign.scores, atol=0.05)
    foreign.save(tmp_path / "it.dxnb")
    opened = dxnb.load(tmp_path / "it.dxnb")
    assert opened._cases[0].x.tolist() == foreign._cases[0].x.tolist()
    assert opened.plot()._repr_png_()


def test_a_layer_that_was_constant_notices_when_it_moves():
    model = keras.Sequential([keras.Input((2,)), layers.Rescaling(1.0), layers.ReLU(name="off")])
    train = -1 - np.random.default_rng(0).random((500, 2), np.float32)
    assert dxnb.surprise(model, -train[:5], profile=dxnb.profile(model, train)).layer == "off"


def test_nan_is_left_out_of_the_reference_and_is_unfamiliar():
    model = keras.Sequential([keras.Input((3,)), layers.Activation(keras.ops.log)])
    x = np.random.default_rng(0).lognormal(size=(600, 3)).astype(np.float32)
    x[::100, 1], x[1, 0] = -1, 0
    with pytest.warns(dxnb.Warning, match="NaN or infinite"):
        profile = dxnb.profile(model, x)
    found = dxnb.surprise(model, x[:50], profile=profile)
    assert np.flatnonzero(np.isinf(found.scores)).tolist() == found.oddest[:2].tolist() == [0, 1]
    assert found.unfamiliar[:2].all()
    assert found.unfamiliar.sum() < 6
    assert "2 of the inputs made some neuron NaN" in found.notes[0]
    assert found.plot()._repr_png_()


def test_inputs_of_many_lengths():
    model, random = masked(), np.random.default_rng(0)
    profile = dxnb.profile(model, (random.integers(1, 10, (100, length)) for length in (8, 10, 12)))
    found = dxnb.surprise(model, (random.integers(10, 20, (4, length)) for length in (9, 14)), profile=profile)
    assert found.drifted
    assert sorted(len(case.x) for case in found._cases) == [9] * 4 + [14] * 4
    assert found.plot()._repr_png_()
