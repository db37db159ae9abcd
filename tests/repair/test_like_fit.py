"""`retrain` takes what `fit` takes, and trains as `fit` does."""

import functools

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import classes, layers, mlp
from tests.repair.test_trainable_copy import copy_of

LOSS = "sparse_categorical_crossentropy"
X = np.random.default_rng(0).normal(size=(96, 4)).astype(np.float32)
QUICK = {"n_seeds": 4, "batch_size": 16}


def multi():
    if not hasattr(keras.optimizers, "MultiOptimizer"):
        pytest.skip("needs a Keras that has MultiOptimizer")
    chosen = keras.optimizers.OptimizerMap(keras.optimizers.SGD(0.5), {".*hidden/.*": keras.optimizers.Adam(0.01)})
    return keras.optimizers.MultiOptimizer(chosen)


def sparing_biases():
    optimizer = keras.optimizers.AdamW(0.1, weight_decay=2.0)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return optimizer


@pytest.mark.parametrize(
    "optimizer", [multi, sparing_biases, lambda: keras.optimizers.SGD(functools.partial(float, 0.3))]
)
def test_one_step_is_that_of_fit(optimizer, x, y):
    model = mlp()
    model.set_weights([weight + 0.1 for weight in model.get_weights()])
    model.compile(optimizer(), LOSS)
    copy = copy_of(model, x, y)
    model.fit(x, y, batch_size=len(x), shuffle=False, verbose=0)
    for ours, theirs in zip(copy.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_the_moving_average_is_applied(x, y):
    model = mlp()
    model.compile(keras.optimizers.SGD(lambda: 0.5, use_ema=True, ema_momentum=0.9), LOSS)
    copy = copy_of(model, x, y, n_batches=3)
    model.fit(np.tile(x, (3, 1)), np.tile(y, 3), batch_size=len(x), shuffle=False, verbose=0)
    for ours, theirs in zip(copy.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_an_example_of_weight_0_teaches_nothing():
    model = mlp()
    y = classes([model], X)[:, 0]
    suite, weights = dxnb.attack(model, X[:16], y[:16], steps=5), np.arange(64) % 2 * 2.0
    spoilt = np.where(weights, y[:64], (y[:64] + 1) % 3)
    options = {"holdout": (X[64:], y[64:]), "search": lambda model, x, y: dxnb.attack(model, x, y, steps=1), **QUICK}
    one, _ = dxnb.retrain(model, suite, X[:64], y[:64], sample_weight=weights, **options)
    other, _ = dxnb.retrain(
        model, suite, tf.data.Dataset.from_tensor_slices((X[:64], spoilt, weights)).batch(8), **options
    )
    np.testing.assert_allclose(one.get_weights()[0], other.get_weights()[0], atol=1e-6)
    assert np.abs(one.get_weights()[0] - model.get_weights()[0]).max() > 1e-3


@pytest.mark.parametrize("is_cut", [True, False])
def test_several_inputs_and_outputs(is_cut):
    """The second output must learn its own labels, of which the findings say nothing."""
    left, right = keras.Input((2,), name="left"), keras.Input((2,), name="right")
    both = layers.Concatenate()([left, right])
    size, kind = layers.Dense(1, name="size")(both), layers.Dense(3, "softmax", name="kind")(both)
    model = keras.Model([left, right], [size, kind])
    model.compile(keras.optimizers.SGD(0.3), {"size": "mse", "kind": LOSS})
    inputs = [X[:, 2:], X[:, :2]]
    y = {"kind": np.argmax(model(inputs)[1], 1), "size": X @ [1, 2, 3, 4]}
    if is_cut:
        raw, preprocess, held_out = X, lambda x: [x[:, 2:], x[:, :2]], [part[64:] for part in inputs]
    else:
        raw, preprocess, held_out = X[:, 2:], lambda x: [x, 0 * x], X[64:, 2:]
    suite = dxnb.attack(model, raw[:32], y["kind"][:32], output="kind", preprocess=preprocess, steps=5)
    train, test = ({name: part[rows] for name, part in y.items()} for rows in (slice(64), slice(64, None)))
    x_train = [part[:64] for part in inputs]
    options = {"preprocess": preprocess, "rounds": 2, "epochs": 10, **QUICK}
    better, report = dxnb.retrain(model, suite, x_train, train, holdout=(held_out, test), **options)
    np.testing.assert_allclose(better.get_layer("size").kernel.numpy().ravel(), [3, 4, 1, 2], atol=0.05)
    assert report.complete
    with pytest.raises(dxnb.Error, match="has 2 outputs, and the labels are for one"):
        dxnb.retrain(model, suite, x_train, train["kind"], holdout=(held_out, test), **options)


def test_a_domain_inferred_from_a_few_seeds_is_widened():
    model = mlp()
    y = classes([model], X)[:, 0]
    suite = dxnb.explore(model, X[:4], y[:4])
    assert suite._data.space.holds(X).mean() < 0.3
    _, report = dxnb.retrain(model, suite, X[:64], y[:64], holdout=(X[64:], y[64:]), n_seeds=32)
    assert (report.before.accuracy, report.settings["n_seeds"]) == (1, 32)
    assert "it was widened" in " ".join(report.notes)
    with pytest.raises(dxnb.Error, match="x_train lies mostly outside"):
        dxnb.retrain(model, suite, 255 * X[:64], y[:64], holdout=(X[64:], y[64:]))
