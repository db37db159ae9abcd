"""The models that people bring, through all four tools, each held against what Keras itself computes."""

import numpy as np
import pandas as pd
import pytest

import dxnb
from benchmarks import models
from benchmarks.architectures import tried
from dxnb.backends.tensorflow.runtime import keras, tf
from tests import reference
from tests.networks import assert_same_hits, mlp


def check(case, blamed=None):
    done = tried(case, blamed)
    assert done.coverage.n_inputs == done.monitored.n_inputs == models.N_INPUTS
    assert_same_hits(done.coverage, done.monitored)
    if case.why_no_search:
        assert case.why_no_search in str(done.search)
    else:
        assert len(done.fails_in_keras) > 0, done.search
        assert done.fails_in_keras.all()
    is_coarse = "16" in done.coverage._data.layout.groups[0].precision
    assert done.loss_change_in_keras.any()
    np.testing.assert_allclose(
        done.excitation.loss_change, done.loss_change_in_keras, 1e-3, 0.01 if is_coarse else 1e-5
    )
    return done


@pytest.mark.filterwarnings("ignore:Layer .lstm.* does not support masking")  # Keras says so, and uses the mask.
@pytest.mark.parametrize("make", models.CASES, ids=lambda make: make.__name__)
def test_a_kind_of_model(make):
    case = make()
    done = check(case, blamed=lambda layer: layer.weights and layer is not case.model.layers[-1])
    assert any(values.any() for values in done.excitation.values.values())


@pytest.mark.parametrize(
    "name",
    [
        "MobileNetV2",
        *(pytest.param(it, marks=pytest.mark.slow) for it in ("DenseNet121", "EfficientNetB0", "ConvNeXtTiny")),
    ],
)
def test_an_application_under_a_new_head(name):
    case = models.transfer(name, whole=False)
    base = case.model.layers[2]
    inner = next(layer for layer in base.layers[::-1] if layer.weights and not hasattr(layer, "layers"))
    coverage = check(case, blamed=lambda layer: layer is inner).coverage
    assert {key.partition("/")[0] for key in coverage.left_out} >= {"augmentation"}
    span = dict(zip(coverage.layers, (span for _, span in coverage._data.layout.spans()), strict=True))
    expected = reference.channel_means(keras.Model(base.input, inner.output)(case.x).numpy())
    np.testing.assert_allclose(coverage._data.seen[1, span[f"{base.name}/{inner.name}"]], expected.max(0), 1e-3, 1e-4)


@pytest.mark.parametrize("make", [models.conv2d_of_any_size, models.conv1d_of_any_length])
def test_sizes_that_change_from_batch_to_batch(make):
    model, x, *_ = make()
    batches = [x[:2], x[2:4, 2:], x[4:, 1:]]
    apart = [dxnb.cover(model, batch) for batch in batches]
    with dxnb.monitor(model) as monitor:
        for batch in batches:
            model(batch)
    for together in (dxnb.cover(model, iter(batches)), monitor.coverage):
        assert_same_hits(together, apart[0] | apart[1] | apart[2])


def test_a_dataframe_feeds_an_input_from_each_column():
    model, x, *_ = models.string_and_integer_features()
    frame = pd.DataFrame({name: np.asarray(x[name])[:, 0] for name in ("town", "age", "code")})
    assert_same_hits(dxnb.cover(model, frame), dxnb.cover(model, x))


def test_a_gan_is_measured_by_its_parts(x):
    gan = models.Gan()
    gan.compile("sgd")
    for use in (dxnb.cover, lambda *given: dxnb.explore(*given, np.zeros(40)), lambda *given: dxnb.excite(*given, x)):
        with pytest.raises(dxnb.Error, match=r"has no call.*'generator', 'discriminator'"):
            use(gan, x)
    with dxnb.monitor(gan.generator) as made, dxnb.monitor(gan.discriminator) as judged:
        gan.fit(x, batch_size=20, verbose=0)
    assert (made.coverage.n_inputs, judged.coverage.n_inputs, judged.coverage._data.provenance.n_training) == (
        40,
        80,
        80,
    )


def test_a_hand_written_training_loop(x, y):
    def trained(model):
        @tf.function(autograph=False)
        def step(inputs, labels):
            with tf.GradientTape() as tape:
                loss = keras.losses.sparse_categorical_crossentropy(labels, model(inputs, training=True))
            model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)

        step(x[:20], y[:20])
        step.python_function(x[20:], y[20:])
        return model.get_weights()

    with dxnb.monitor(model := mlp()) as monitor:
        weights = trained(model)
    np.testing.assert_equal(weights, trained(mlp()))
    assert monitor.coverage.n_inputs == monitor.coverage._data.provenance.n_training == 40
