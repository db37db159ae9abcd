"""The shortcuts through large feature maps give what reading every value gives."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow import hooks
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.model.activations import ActivationHook, HookPlan
from dxnb.model.forward import choose_layout, structure_of
from tests import reference
from tests.networks import layers


class Folding(layers.ReLU):
    def call(self, x):
        return abs(x - 1)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("shape", [(64, 64, 4), (4096, 4), (5, 5, 8), (5, 5, 3)])
def test_means_and_extremes_agree_with_numpy(shape, training):
    steps = [
        layers.Rescaling(2.0),
        layers.BatchNormalization(),
        layers.LeakyReLU(0.2),
        layers.BatchNormalization(trainable=False),
        layers.Activation("relu"),
        Folding(),
        layers.ReLU(max_value=1.5, threshold=0.5),
        layers.Activation("gelu"),
    ]
    model = keras.Sequential([keras.Input(shape), *steps])
    random = np.random.default_rng(0)
    for norm in (steps[1], steps[3]):
        norm.gamma.assign(np.resize([1.5, -2, 0.5], norm.gamma.shape))  # A negative scale swaps the ends.
        norm.beta.assign(random.normal(size=norm.beta.shape))
        norm.momentum = 1.0
    x = tf.constant(random.normal(size=(3, *shape)), tf.float32)
    structure = structure_of(model, x)
    layout = choose_layout(model, structure, "channel", None)
    reader = ActivationHook(HookPlan(model, structure, layout, with_extremes=True), x)
    with hooks.private_pass(model, reader):
        model(x, training=training)
    activations = reader.activations()

    outputs = keras.Model(model.inputs[0], [step.output for step in steps])(x, training=training)
    outputs = [output.numpy() for output in outputs]
    np.testing.assert_allclose(activations.values, np.hstack(list(map(reference.channel_means, outputs))), atol=1e-4)
    for found, reduce in zip(activations.extremes, (np.min, np.max), strict=True):
        np.testing.assert_array_equal(found, np.stack([reduce(o.reshape(3, -1), 1) for o in outputs], 1))


def test_a_residual_block_in_a_graph_is_read_right_and_computes_what_it_did():
    inputs = keras.Input((64, 64, 4))
    shortcut = layers.Conv2D(4, 1, bias_initializer="ones")(inputs)
    normed = layers.BatchNormalization(moving_mean_initializer="uniform")(shortcut)
    total = layers.Add()([shortcut, normed])
    steps = [shortcut, normed, total, layers.ReLU()(total)]
    model, x = keras.Model(inputs, steps), np.random.default_rng(0).normal(size=(3, 64, 64, 4)).astype(np.float32)
    plain = model.predict_on_batch(x)
    with dxnb.monitor(model) as monitor:
        np.testing.assert_equal(model.predict_on_batch(x), plain)
    means = np.hstack(list(map(reference.channel_means, plain)))
    for coverage in (monitor.coverage, dxnb.cover(model, x)):
        np.testing.assert_allclose(coverage._data.seen, [means.min(0), means.max(0)], atol=1e-5)
