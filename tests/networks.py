"""Small models, and ways to compare results."""

import numpy as np
import pytest

from dxnb.backends.tensorflow.runtime import keras, tf

layers = keras.layers
# For a test whose model, function or layer name no graph can hold.
may_run_eagerly = pytest.mark.filterwarnings("ignore:Part of the work cannot be compiled")


def mirror(*shape):
    """A model whose one layer puts out its input, so that a test writes the activations down itself."""
    return keras.Sequential([keras.Input(shape), layers.Rescaling(1.0, name="a")])


class TwoMirrors(keras.Model):
    """Layer "a" puts out the input's first columns, and "b" the rest."""

    def __init__(self, n_first):
        super().__init__()
        self.n_first, self.a, self.b = n_first, layers.Rescaling(1.0, name="a"), layers.Rescaling(1.0, name="b")

    def call(self, x):
        return self.a(x[:, : self.n_first]), self.b(x[:, self.n_first :])


def mlp(seed=0, *, regularised=False, **compile_options):
    keras.utils.set_random_seed(seed)
    middle = [layers.BatchNormalization(name="norm"), layers.Dropout(0.3, name="drop")] if regularised else []
    hidden, out = layers.Dense(8, "relu", name="hidden"), layers.Dense(3, "softmax", name="out")
    model = keras.Sequential([keras.Input((4,)), hidden, *middle, out], name="mlp")
    model.compile("adam", "sparse_categorical_crossentropy", **compile_options)
    return model


class Subclassed(keras.Model):
    """The same layers as `mlp`."""

    def __init__(self):
        super().__init__()
        self.hidden, self.out = layers.Dense(8, "relu", name="hidden"), layers.Dense(3, "softmax", name="out")

    def call(self, x):
        return self.out(self.hidden(x))


class CompiledCall(Subclassed):
    @tf.function
    def call(self, x):
        if tf.size(x) == 0:  # Needs AutoGraph.
            x = x + 1
        return self.out(self.hidden(x))


class Peeking(Subclassed):
    def call(self, x):
        return super().call(x * float(np.asarray(x).size > 0))

    def build(self, shape):
        self.hidden.build(shape)
        self.out.build((None, 8))


def rows(*values):
    return np.array(values, np.float32)


def figures(result):
    return {str(criterion): result[criterion] for criterion in result.criteria}


def assert_same_hits(left, right):
    assert left.criteria == right.criteria
    assert left.n_neurons == right.n_neurons
    for criterion in left.criteria:
        np.testing.assert_array_equal(
            left._data.hits[criterion].array, right._data.hits[criterion].array, str(criterion)
        )


def attributes(model):
    """What a model and each of its layers hold, to show that nothing was left behind."""
    return [
        sorted(name for name in vars(layer) if "call" in name or "dxnb" in name or callable(vars(layer)[name]))
        for layer in model._flatten_layers()
    ]


def linear(kernel, bias, activation=None, name=None):
    """One Dense layer, "out", with these weights."""
    kernel = np.array(kernel, np.float32)
    model = keras.Sequential(
        [keras.Input(kernel.shape[:1]), layers.Dense(len(bias), activation, name="out")], name=name
    )
    model.set_weights([kernel, np.array(bias, np.float32)])
    return model


def splits_at(threshold, activation="softmax"):
    """Says 1 where its one input is above the threshold, by a logit of ten times the gap."""
    return linear([[0, 10]], [0, -10 * threshold], activation)


def classes(models, x, batch_size=256):
    """(inputs, models), by Keras alone."""
    batches = [x[start : start + batch_size] for start in range(0, len(x), batch_size)]
    return np.stack([np.concatenate([np.argmax(model(batch), 1) for batch in batches]) for model in models], 1)


def assert_same_suite(left, right):
    for name in ("inputs", "seeds", "seed_index", "steps", "predictions", "labels", "odd_one_out", "outcomes"):
        np.testing.assert_array_equal(getattr(left, name), getattr(right, name), name, strict=True)
    assert (left.domain, left.notes, left.model_names) == (right.domain, right.notes, right.model_names)
    for name, coverage in left.coverage.items():
        assert_same_hits(coverage, right.coverage[name])
