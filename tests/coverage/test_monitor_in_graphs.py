"""A monitor under the user's own training code, graphs and strategies."""

import importlib

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import Subclassed, assert_same_hits, mirror, mlp


def test_calls_side_by_side_lose_nothing():
    model, x = mirror(40), np.random.default_rng(0).normal(size=(2000, 40)).astype(np.float32)
    criteria = [dxnb.TKNP(3), dxnb.NC(2.5, scaling="none")]
    with dxnb.monitor(model, criteria=criteria) as monitor:
        list(tf.data.Dataset.from_tensor_slices(x).batch(4).map(lambda batch: model(batch), num_parallel_calls=4))
    assert_same_hits(monitor.coverage, dxnb.cover(model, x, criteria=criteria))


@pytest.mark.parametrize(("with_training", "n_inputs"), [(True, 8), (False, 5)])
def test_a_training_flag_that_is_a_tensor(x, with_training, n_inputs):
    model = mlp()
    run = tf.function(lambda x, flag: model(x, training=flag), autograph=False)
    with dxnb.monitor(model, training=with_training) as monitor:
        run(x[:5], tf.constant(False))
        run(x[:3], tf.constant(True))
    assert (monitor.coverage.n_inputs, monitor.coverage._data.provenance.n_training) == (n_inputs, n_inputs - 5)


def test_a_call_that_trains_by_default(x):
    class Eager(Subclassed):
        def call(self, x, training=True):
            return super().call(x)

    with dxnb.monitor(model := Eager(), training=False) as monitor:
        model(x)
        model(x[:3], training=False)
    assert monitor.coverage.n_inputs == 3


def test_a_layer_that_training_also_runs_on_other_rows(x, y):
    class Prototypes(Subclassed):
        def call(self, inputs, training=False):
            if training:
                self.add_loss(keras.ops.mean(self.hidden(tf.fill([7, 4], 100.0))))
            return super().call(inputs)

    model = Prototypes()
    model.compile(keras.optimizers.SGD(0.0), "sparse_categorical_crossentropy")
    with dxnb.monitor(model, criteria=["nc", "tknc"]) as monitor:
        model.fit(x, y, verbose=0)
    assert_same_hits(monitor.coverage, dxnb.cover(model, x, criteria=["nc", "tknc"]))


def test_an_overridden_fit_that_passes_its_own_callbacks(x, y):
    class Careful(Subclassed):
        def fit(self, x, y, **options):
            return super().fit(x, y, callbacks=[keras.callbacks.TerminateOnNaN()], **options)

    model = Careful()
    model.compile("sgd", "sparse_categorical_crossentropy")
    with dxnb.monitor(model) as monitor:
        history = model.fit(x, y, epochs=2, verbose=0)
    assert [(point.label, point.n_inputs) for point in monitor.history] == [
        ("epoch 1", 40),
        ("epoch 2", 80),
        ("fit", 80),
    ]
    assert "on_epoch_end" not in vars(history)


def test_a_bad_first_call_leaves_the_monitor_attached(x):
    model = Subclassed()
    model(x)
    with dxnb.monitor(model) as monitor:
        with pytest.raises(ValueError, match="incompatible"):
            model(x[:, :2])
        model(x)
    assert monitor.coverage.n_inputs == 40


def test_attaching_again_and_again_brings_no_warning_of_retracing(x, caplog, monkeypatch):
    # TensorFlow warns only twice of each function, and earlier tests may have used that up.
    module = importlib.import_module("tensorflow.python.eager.polymorphic_function.polymorphic_function")
    monkeypatch.setattr(module, "FREQUENT_TRACING_WARNING_MAX_WARNING_PER_DETECTOR", 10**9)
    model = mlp()
    for _ in range(7):
        with dxnb.monitor(model):
            model.predict(x[:2], verbose=0)
    assert "retracing" not in caplog.text


def test_two_trainings_from_one_start_do_not_merge(x, y):
    results = []
    for labels in (y, y[::-1]):
        with dxnb.monitor(model := mlp()) as monitor:
            model.fit(x, labels, verbose=0)
        results.append(monitor.coverage)
    with pytest.raises(dxnb.Error, match="differ in weights"):
        results[0] | results[1]
