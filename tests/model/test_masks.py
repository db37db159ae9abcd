"""Padding is not input, where Keras's own mask does not say so directly."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import layers


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.supports_masking = True
        self.attention, self.norm = layers.MultiHeadAttention(1, 4), layers.LayerNormalization()
        self.feed_forward = keras.Sequential([layers.Dense(4, "relu")])

    def build(self, shape):
        self.feed_forward.build(shape)

    def call(self, x):
        x = self.norm(x + self.attention(x, x))
        return x + self.feed_forward(x)


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize("make", [Block, lambda: layers.LSTM(3, go_backwards=True, return_sequences=True)])
def test_padding_changes_nothing(make):
    model = keras.Sequential([keras.Input((None,), dtype="int32"), layers.Embedding(9, 4, mask_zero=True), make()])
    plain, padded = (dxnb.profile(model, np.array([[3, 4, *[0] * n]])) for n in (0, 3))
    assert np.any(list(plain.mean.values())[-1])
    for key in plain.mean:
        np.testing.assert_allclose(padded.mean[key], plain.mean[key], atol=1e-5, err_msg=key)
