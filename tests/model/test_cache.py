"""A model that has changed since it was last measured is measured as it is now."""

import numpy as np

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import layers, rows


def test_a_normalization_that_was_adapted_again_or_loaded(tmp_path):
    norm = layers.Normalization(name="norm")
    model, x = keras.Sequential([keras.Input((1,)), norm]), rows([9], [11])
    norm.adapt(rows([-1], [1]))
    model.save_weights(tmp_path / "first.weights.h5")
    assert dxnb.profile(model, x).mean["norm"] == 10
    norm.adapt(x)
    assert dxnb.profile(model, x).mean["norm"] == 0
    model.load_weights(tmp_path / "first.weights.h5")
    assert dxnb.profile(model, x).mean["norm"] == 10


def test_a_new_vocabulary():
    lookup = layers.IntegerLookup(vocabulary=[5, 6], output_mode="one_hot")
    model = keras.Sequential([keras.Input((), dtype="int64"), lookup, layers.Rescaling(1.0, name="a")])
    assert dxnb.profile(model, np.array([5])).mean["a"].tolist() == [0, 1, 0]
    lookup.set_vocabulary([6, 5])
    assert dxnb.profile(model, np.array([5])).mean["a"].tolist() == [0, 0, 1]


def test_a_changed_attribute_and_after_compile_anything_else():
    outside = {"shift": 0.0}

    class Tempered(keras.Model):
        def __init__(self):
            super().__init__()
            self.temperature, self.a = 1.0, layers.Rescaling(1.0, name="a")

        def call(self, x):
            return self.a(x / self.temperature + outside["shift"])

    model = Tempered()
    assert dxnb.profile(model, rows([8])).mean["a"] == 8
    model.temperature = 4.0
    assert dxnb.profile(model, rows([8])).mean["a"] == 2
    outside["shift"] = 1.0
    model.compile()
    assert dxnb.profile(model, rows([8])).mean["a"] == 3
