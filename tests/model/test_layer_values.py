"""The shortcuts through large feature maps give what reading every value gives."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow import hooks, map_reductions
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.model.activations import ActivationHook, HookPlan
from dxnb.model.forward import choose_layout, structure_of
from tests import reference
from tests.networks import layers


class Folding(layers.ReLU):
    def call(self, x):
        return abs(x - 1)


@pytest.mark.parametrize(("training", "in_graph"), [(False, False), (False, True), (True, True)])
@pytest.mark.parametrize("shape", [(64, 64, 4), (4096, 4), (5, 5, 8), (5, 5, 3)])
def test_means_and_extremes_agree_with_numpy(shape, training, in_graph):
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
    plan = HookPlan(model, structure, layout, with_extremes=True)

    def read(batch):
        with hooks.private_pass(model, reader := ActivationHook(plan, batch)):
            model(batch, training=training)
        return reader.activations()

    activations = (tf.function(read, autograph=False) if in_graph else read)(x)

    outputs = keras.Model(model.inputs[0], [step.output for step in steps])(x, training=training)
    outputs = [output.numpy() for output in outputs]
    np.testing.assert_allclose(activations.values, np.hstack(list(map(reference.channel_means, outputs))), atol=1e-4)
    for found, reduce in zip(activations.extremes, (np.min, np.max), strict=True):
        expected = np.stack([reduce(o.reshape(3, -1), 1) for o in outputs], 1)
        np.testing.assert_allclose(found, expected, atol=1e-5 if in_graph else 0, rtol=0)  # A graph reorders sums.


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


# A small map and a large one, each at a length that goes to XLA and at one that does not.
@pytest.mark.parametrize("shape", [(64, 28, 28, 6), (65, 28, 28, 6), (8, 32, 32, 32), (9, 32, 32, 32), (128, 256, 8)])
def test_a_map_is_summarised_alike_at_any_length(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    values = x.reshape(len(x), -1, shape[-1])
    values[0, 5, 1], values[1, 0, 2], values[2, -1, 3] = np.nan, np.inf, -np.inf
    means, ends = map_reductions.summarise(tf.constant(x), with_ends=True, default_length=1)
    np.testing.assert_allclose(means, values.mean(1), atol=1e-6)
    np.testing.assert_array_equal(ends, np.stack([values.min(1), values.max(1)], 1))


def test_a_training_set_hits_no_corner_of_its_own_at_another_batch_size():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((256, 256, 1)), layers.Conv2D(8, 1), layers.ReLU()])
    # Sums of equal values round the most.
    x = np.broadcast_to(np.random.default_rng(0).random((8, 1, 1, 1), np.float32), (8, 256, 256, 1))
    coverage = dxnb.cover(model, x, profile=dxnb.profile(model, x, batch_size=8), criteria=["nbc"], batch_size=3)
    assert coverage["nbc"] == 0


def test_only_the_maps_that_nothing_implies_are_read():
    steps = layers.Conv2D(4, 1), layers.BatchNormalization(), layers.ReLU()
    model, x = keras.Sequential([keras.Input((64, 64, 4)), *steps]), tf.zeros((2, 64, 64, 4))
    structure = structure_of(model, x)
    plan = HookPlan(model, structure, choose_layout(model, structure, "channel", None), with_extremes=True)

    def read(batch):
        with hooks.private_pass(model, ActivationHook(plan, batch)):
            model(batch)

    graph = tf.function(read, autograph=False).get_concrete_function(x).graph
    # The convolution's means and ends, and the ReLU's means.
    assert [len(op.outputs) for op in graph.get_operations() if op.type == "PartitionedCall"] == [2, 1]
