"""Models of the kinds that people bring, with random weights and a few inputs each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Model, Tensor

layers = keras.layers
N_INPUTS = 6
APPLICATIONS = {  # With a layer at which its first blocks end.
    "MobileNetV2": "block_2_add",
    "EfficientNetB0": "block2b_add",
    "ConvNeXtTiny": "convnext_tiny_downsampling_block_0",
    "DenseNet121": "conv2_block2_concat",
}


class Case(NamedTuple):
    model: Model
    x: Any
    search: dict[str, Any] = {}  # noqa: RUF012 (further arguments of `explore`)
    why_no_search: str | None = None  # What the error says.
    twins: Any = None  # For `excite`, where it cannot perturb `x` itself.


def _random(*shape: int) -> Array:
    return np.random.default_rng(shape).random((N_INPUTS, *shape), np.float32)


def _tokens(seed: int = 0) -> Array:
    """Each row is padded with zeros from another place on."""
    tokens = np.random.default_rng(seed).integers(1, 20, (N_INPUTS, 8), np.int32)
    return np.where(np.arange(8) < 3 + np.arange(N_INPUTS)[:, None], tokens, 0)


def _stack(shape: tuple[int | None, ...], *steps: Any, dtype: str | None = None) -> Model:
    return keras.Sequential(
        [keras.Input(shape, dtype=dtype), *steps, layers.Dense(3, "softmax", dtype=steps[-1].dtype)]
    )


def transfer(name: str, *, whole: bool = True) -> Case:
    """A frozen base between augmentation and a new head, as in Keras's guide."""
    make = getattr(keras.applications, name)
    base = make(include_top=False, weights=None, input_shape=(32, 32, 3))
    if not whole:
        base = keras.Model(base.input, base.get_layer(APPLICATIONS[name]).output, name=base.name)
    inputs, x = keras.Input((32, 32, 3)), np.round(255 * _random(32, 32, 3))
    norms = [layer for layer in base.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms:  # Under the statistics that they start with, the signal dies out.
        norm.momentum = 0.0
    if norms:
        base(np.random.default_rng(0).uniform(0, 255, (64, 32, 32, 3)), training=True)
    base.trainable = False
    augmented = keras.Sequential([layers.RandomFlip(), layers.RandomRotation(0.1)], name="augmentation")(inputs)
    pooled = layers.GlobalAveragePooling2D()(base(augmented, training=False))
    return Case(keras.Model(inputs, layers.Dense(3, "softmax")(layers.Dropout(0.2)(pooled))), x)


def lstm_on_tokens() -> Case:
    model = _stack((None,), layers.Embedding(20, 4, mask_zero=True), layers.LSTM(4), dtype="int32")
    return Case(model, _tokens(), why_no_search="takes int32", twins=_tokens(1))


def attention_on_tokens() -> Case:
    tokens = keras.Input((None,), dtype="int32")
    embedded = layers.Embedding(20, 4, mask_zero=True)(tokens)
    attended, _scores = layers.MultiHeadAttention(2, 2)(embedded, embedded, return_attention_scores=True)
    pooled = layers.GlobalAveragePooling1D()(layers.LayerNormalization()(layers.Add()([embedded, attended])))
    model = keras.Model(tokens, layers.Dense(3, "softmax")(pooled))
    return Case(model, _tokens(), why_no_search="takes int32", twins=_tokens(1))


def lstm_that_returns_a_tuple() -> Case:
    steps = keras.Input((None, 2))
    output, _hidden, cell = layers.LSTM(4, return_state=True)(layers.Masking()(steps))
    model = keras.Model(steps, layers.Dense(3, "softmax")(layers.Concatenate()([output, cell])))
    return Case(model, _random(8, 2) * (_tokens() > 0)[..., None])


def conv1d_of_any_length() -> Case:
    return Case(_stack((None, 2), layers.Conv1D(4, 3, activation="relu"), layers.GlobalMaxPooling1D()), _random(12, 2))


def conv2d_of_any_size() -> Case:
    model = _stack((None, None, 3), layers.Conv2D(4, 3, activation="relu"), layers.GlobalAveragePooling2D())
    return Case(model, _random(7, 9, 3))


def conv3d() -> Case:
    model = _stack((5, 5, 5, 1), layers.Conv3D(4, 2, activation="relu"), layers.MaxPooling3D(), layers.Flatten())
    return Case(model, _random(5, 5, 5, 1))


def channels_first() -> Case:
    first = {"data_format": "channels_first"}
    steps = layers.Conv2D(4, 3, **first), layers.BatchNormalization(1), layers.ReLU()
    return Case(_stack((3, 7, 9), *steps, layers.GlobalAveragePooling2D(**first)), _random(3, 7, 9))


def _two_by_two(pack: Callable[[dict[str, Any]], Any]) -> Case:
    inputs = {"picture": keras.Input((4, 4, 1), name="picture"), "size": keras.Input((2,), name="size")}
    seen = layers.Flatten()(layers.Conv2D(2, 2, activation="relu")(inputs["picture"]))
    joined = layers.Dense(6, "tanh")(layers.Concatenate()([seen, inputs["size"]]))
    outputs = {"kind": layers.Dense(3, "softmax", name="kind")(joined), "price": layers.Dense(1, name="price")(joined)}
    x = pack({"picture": _random(4, 4, 1), "size": _random(2)})
    return Case(keras.Model(pack(inputs), pack(outputs)), x, {"output": "kind"})


def lists_in_and_out() -> Case:
    return _two_by_two(lambda parts: list(parts.values()))


def dicts_in_and_out() -> Case:
    return _two_by_two(dict)


def string_and_integer_features() -> Case:
    kinds = {"age": "float32", "code": "int64", "town": "string"}
    inputs = {name: keras.Input((1,), dtype=dtype, name=name) for name, dtype in kinds.items()}
    code = layers.IntegerLookup(vocabulary=[3, 7], output_mode="one_hot")(inputs["code"])
    town = layers.StringLookup(vocabulary=["Bonn", "Oslo"], output_mode="one_hot")(inputs["town"])
    hidden = layers.Dense(6, "tanh")(layers.Concatenate(dtype="float32")([inputs["age"], code, town]))
    x = {
        "age": _random(1),
        "code": np.resize([3, 7, 9], (N_INPUTS, 1)),
        "town": np.resize(["Oslo", "Ås"], (N_INPUTS, 1)),
    }
    x["town"] = tf.constant(x["town"])  # `predict` takes no text in NumPy.
    model, twins = keras.Model(inputs, layers.Dense(3, "softmax")(hidden)), {**x, "town": x["town"][::-1]}
    return Case(model, x, {"constraint": "features"}, twins=twins)


def autoencoder() -> Case:
    steps = layers.Conv2D(4, 2, 2, activation="relu"), layers.Conv2DTranspose(1, 2, 2, activation="sigmoid")
    model, x = keras.Sequential([keras.Input((6, 6, 1)), *steps]), _random(6, 6, 1)
    return Case(model, x, {"tolerance": 0.005}, twins=x**2)


def _at(policy: str, dtype: str) -> Case:
    steps = layers.Conv1D(4, 2, activation="relu", dtype=policy), layers.Flatten(dtype=policy)
    return Case(_stack((5, 2), *steps, dtype=dtype), _random(5, 2).astype(dtype), {"margin": 0.02})


def mixed_float16() -> Case:
    return _at("mixed_float16", "float32")


def mixed_bfloat16() -> Case:
    return _at("mixed_bfloat16", "float32")


def float64() -> Case:
    return _at("float64", "float64")


class Gan(keras.Model):
    """As in Keras's guide, it has no `call`: its step calls its two parts."""

    def __init__(self) -> None:
        super().__init__()
        self.generator = keras.Sequential([keras.Input((2,)), layers.Dense(4, "sigmoid")], name="generator")
        steps = layers.Dense(5, "relu"), layers.Dense(1, "sigmoid")
        self.discriminator = keras.Sequential([keras.Input((4,)), *steps], name="discriminator")
        self.built = True

    def train_step(self, real: Tensor) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            fake = self.generator(real[:, :2], training=True)
            loss = tf.reduce_mean(self.discriminator(fake, training=True) - self.discriminator(real, training=True))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


CASES = (
    *(lstm_on_tokens, attention_on_tokens, lstm_that_returns_a_tuple, conv1d_of_any_length, conv2d_of_any_size, conv3d),
    *(channels_first, lists_in_and_out, dicts_in_and_out, string_and_integer_features, autoencoder),
    *(mixed_float16, mixed_bfloat16, float64),
)
