"""Write keras2.h5 and what it predicts."""

from pathlib import Path

import numpy as np
import tf_keras
from tf_keras import layers

tf_keras.utils.set_random_seed(0)
base = tf_keras.Sequential(
    [layers.Conv2DTranspose(2, 2, input_shape=(3, 3, 1)), layers.BatchNormalization()], name="base"
)
x = image = tf_keras.Input((3, 3, 1))
for layer in [
    base,
    layers.DepthwiseConv2D(2),
    layers.SeparableConv2D(2, 2),
    layers.Reshape((4, 2)),
    layers.Bidirectional(layers.LSTM(2, return_sequences=True)),
    layers.GRU(2),
    layers.Dense(3),
]:
    x = layer(x)
features = tf_keras.Input((3,))
model = tf_keras.Model(image, tf_keras.Model(features, layers.Dense(3, name="out")(features), name="head")(x))
model.compile("adam", "mse")
here = Path(__file__).parent
model.save(here / "keras2.h5")
np.savetxt(here / "keras2.txt", model(np.arange(9.0).reshape(1, 3, 3, 1)))
