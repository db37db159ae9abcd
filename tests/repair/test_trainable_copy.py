import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.data.labelled import Examples
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.repair.trainable_copy import TrainableCopy
from tests.networks import layers


def copy_of(model, x, y, n_batches=1, **options):
    reading, examples = PredictOptions(None, None, None, None, None), Examples.of(x, y, ("x", "y"))
    trainable = TrainableCopy(
        Predictor(model, x, reading), examples, x, reading, optimizer=None, loss=None, build=None, seed=0, **options
    )
    trainable.train([(x, y)] * n_batches, n_batches, "Training")
    return trainable.model


def bent(x):
    return x * keras.ops.sigmoid(x)


def own_loss(labels, said):
    return keras.losses.sparse_categorical_crossentropy(labels, said)


class Steady(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 1e-9

    def get_config(self):
        return {}


def test_what_a_user_has_adapted_frozen_and_written(x, y):
    scaler, x = layers.Normalization(), 100 * x + 500
    scaler.adapt(x)
    frozen, out = layers.Dense(5, bent, trainable=False), layers.Dense(3, "softmax")
    model = keras.Sequential([keras.Input((4,)), scaler, frozen, out])
    out.set_weights([np.eye(5, 3), np.ones(3)])
    out.bias.trainable = False
    model.compile(keras.optimizers.SGD(Steady()), own_loss)
    copy, anew = copy_of(model, x, y), copy_of(model, x, y, from_scratch=True)
    np.testing.assert_allclose(copy(x), model(x), atol=1e-5)
    assert (len(copy.trainable_weights), model.compiled) == (1, True)
    assert [np.array_equal(*pair) for pair in zip(anew.get_weights(), model.get_weights(), strict=True)].count(
        False
    ) == 1


class Forgetful(layers.Layer):
    def __init__(self, scale=1, **options):
        super().__init__(**options)
        self.scale = scale

    def call(self, x):
        return self.scale * x

    def get_config(self):
        return {}


def test_a_copy_that_computes_something_else_is_refused(x, y):
    model = keras.Sequential([keras.Input((4,)), Forgetful(5), layers.Dense(3, "softmax")])
    model.compile("sgd", own_loss)
    with pytest.raises(dxnb.Error, match="gives other outputs with the same weights"):
        copy_of(model, x, y)
