"""Integrated gradients, against hand-worked cases and a plain implementation."""

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import layers, linear, mlp, rows

VOCABULARY = ["good", "very", "bad", "film"]
WORTH = rows([0], [0.25], [3], [1], [-2], [0.5])  # Of padding, an unknown word, and then each of those.


def plain(function, x, baseline, n_steps=1000):
    """For one input."""
    points = tf.constant(baseline + ((np.arange(n_steps) + 0.5) / n_steps * (x - baseline).T[..., None]).T, "float32")
    with tf.GradientTape() as tape:
        tape.watch(points)
        values = function(points)
    return tape.gradient(values, points).numpy().mean(0) * (x - baseline)


def summing(*first, dtype="string", shape=()):
    """Its output is the sum of its words' WORTH."""
    x = keras.Input(shape, dtype=dtype)
    embedded = keras.Sequential([*first, embedding := layers.Embedding(6, 1)])(x)
    embedding.set_weights([WORTH])
    return keras.Model(x, keras.ops.sum(embedded, 1))


def drawn(seen, tmp_path):
    seen.save(tmp_path / "seen.dxnb")
    loaded = dxnb.load(tmp_path / "seen.dxnb")
    np.testing.assert_equal([loaded.maps, loaded.words, loaded.residual], [seen.maps, seen.words, seen.residual])
    assert repr(loaded) == repr(seen)
    assert loaded.plot()._repr_png_()
    return loaded


def test_a_linear_model_gives_weight_times_change():
    model, x = linear([[1, 0], [2, 5], [-3, 1]], [7, 0], "softmax"), rows([1, 1, 1], [0, 4, 2])
    seen = dxnb.explain(model, x)
    assert (seen.targets.tolist(), seen.values.tolist(), seen.baseline_values.tolist()) == ([0, 1], [7, 22], [7, 0])
    np.testing.assert_allclose(seen.maps, [[1, 2, -3], [0, 20, 2]], 1e-6)
    np.testing.assert_allclose(dxnb.explain(model, x, target=0, baseline=1).maps, [[0, 0, 0], [-1, 6, -3]], 1e-6)
    named = dxnb.explain(model, x, target=["b", "a"], baseline=x[::-1], class_names=["a", "b"], batch_size=1)
    np.testing.assert_allclose(named.maps, [[0, -15, -1], [-1, 6, -3]], 1e-6)


def test_it_agrees_with_a_plain_implementation(lenet, digits, tmp_path):
    x, grey = digits.x_test[:3], np.full((28, 28, 1), 0.2)
    logits, conv = (keras.Model(lenet.inputs[0], lenet.get_layer(key).output) for key in ("logits", "conv2"))
    by_class = drawn(dxnb.explain(lenet, x), tmp_path)
    by_neuron = dxnb.explain(lenet, x, neuron=("conv2", 7), baseline=grey, steps=200)
    label = digits.y_test[1]
    for seen, expected in (
        (by_class, plain(lambda it: logits(it)[:, label], x[1], 0)),
        (by_neuron, plain(lambda it: tf.reduce_mean(conv(it)[..., 7], [1, 2]), x[1], grey)),
    ):
        assert np.abs(seen.maps[1] - expected).sum() < 0.03 * np.abs(expected).sum()
    change = (logits(x) - logits(0 * x)).numpy()[range(3), digits.y_test[:3]]
    np.testing.assert_allclose(by_class.maps.sum((1, 2, 3)), change, 0.015)


def test_the_maps_change_when_the_weights_are_randomised(lenet, digits):
    """Adebayo et al.'s check. Signs are compared, since every map is 0 on the black background."""
    x, y = digits.x_test[:5], digits.y_test[:5]
    blank = keras.models.clone_model(lenet)
    trained, untrained = (dxnb.explain(model, x, target=y).maps[x > 0] for model in (lenet, blank))
    assert abs(np.corrcoef(trained, untrained)[0, 1]) < 0.3
    blank.set_weights(lenet.get_weights())
    np.testing.assert_allclose(dxnb.explain(blank, x, target=y).maps[x > 0], trained, atol=1e-5)


def test_steps_are_added_until_the_map_adds_up():
    model, x = keras.Sequential([linear([[60]], [-30], "tanh"), layers.Rescaling(1.0)]), rows([1])
    assert abs(dxnb.explain(model, x, task="regress").residual[0]) < 0.02
    coarse = dxnb.explain(model, x, steps=3, task="regress")
    assert coarse.residual[0] == pytest.approx(60 / 3 - 2, abs=1e-3)
    assert "misses the change" in coarse.notes[-1]


def test_a_table_is_told_by_its_columns(tmp_path):
    frame = pd.DataFrame({"age": [30, 50], "$in$come": [2.0, 1.0]})
    seen = dxnb.explain(linear([[1], [100]], [0]), frame, baseline=frame.mean()[::-1])
    np.testing.assert_allclose(drawn(seen, tmp_path).maps, [[-10, 50], [10, -50]], 1e-6)
    assert "is $in$come = 2 (100%)" in repr(seen)


def test_categories_behind_a_lookup_or_a_transformer(tmp_path):
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    frame = pd.DataFrame({"city": ["Oslo", "Rome", "Rome"], "age": [1.0, 2.0, 4.0]})
    inputs = {"city": keras.Input((1,), dtype="string", name="city"), "age": keras.Input((1,), name="age")}
    lookup = layers.StringLookup(vocabulary=["Oslo", "Rome"], output_mode="one_hot", num_oov_indices=0)
    last = linear([[7], [2], [10]], [0])
    model = keras.Model(inputs, last(layers.Concatenate()([lookup(inputs["city"]), inputs["age"]])))
    encoder = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough").fit(frame)
    for seen in (dxnb.explain(model, frame), dxnb.explain(last, frame, preprocess=encoder.transform)):
        np.testing.assert_allclose(drawn(seen, tmp_path).maps, [[5, -10], [0, 0], [0, 20]], atol=1e-5)
    np.testing.assert_allclose(dxnb.explain(model, frame[1:2], baseline=frame.iloc[0]).maps, [[-5, 10]], 1e-5)


@pytest.mark.parametrize("length", [None, 8])
def test_words_get_their_embeddings_share(length, tmp_path):
    model = summing(layers.TextVectorization(vocabulary=VOCABULARY, output_sequence_length=length))
    seen = drawn(dxnb.explain(model, ["Very very good, <b> film!", "bad"]), tmp_path)
    assert seen.words == [["Very", "very", "good", "b", "film"], ["bad"]]
    np.testing.assert_allclose(seen.maps, [[1, 1, 3, 0.25, 0.5], [-2, 0, 0, 0, 0]], atol=1e-5)


@pytest.mark.parametrize("padding", ["pre", "post"])
@pytest.mark.parametrize("length", [14, 20, 26])
def test_repeated_words_in_a_text_that_is_padded_or_cut(padding, length):
    def tokens(sentences):
        ids = [[2 + VOCABULARY.index(word) for word in text.split()] for text in sentences]
        return keras.utils.pad_sequences(ids, length, padding=padding, truncating=padding)

    seen = dxnb.explain(summing(dtype="int32", shape=(length,)), ["bad film very very good " * 4], preprocess=tokens)
    is_read = np.arange(20) < length if padding == "post" else np.arange(20) >= 20 - length
    np.testing.assert_allclose(seen.maps[0], is_read * np.tile([-2, 0.5, 1, 1, 3], 4), atol=1e-5)


def test_a_tokeniser_in_python_may_split_words_and_pad_in_front():
    def tokens(sentences):
        pieces = [["film", *text.replace("verygood", "very good").split()] for text in sentences]
        return keras.utils.pad_sequences([[2 + VOCABULARY.index(it) for it in row] for row in pieces], 6)

    seen = dxnb.explain(summing(dtype="int32", shape=(6,)), ["bad verygood bad"], preprocess=tokens)
    np.testing.assert_allclose([*seen.maps[0], *seen.baseline_values], [-2, 4, -2, 0.5], atol=1e-5)


def test_a_bag_of_words():
    bag = layers.TextVectorization(vocabulary=VOCABULARY, output_mode="multi_hot")
    model = keras.Sequential([keras.Input((), dtype="string"), bag, layers.Dense(1, use_bias=False)])
    model.layers[-1].set_weights([WORTH[1:]])
    np.testing.assert_allclose(dxnb.explain(model, ["good good bad"]).maps, [[1.5, 1.5, -2]], atol=1e-5)


def test_several_inputs_with_tokens_among_them(tmp_path):
    inputs = {"tokens": keras.Input((3,), name="tokens"), "image": keras.Input((2, 2), name="image")}
    total = summing(dtype="float32", shape=(3,))(inputs["tokens"]) + 2 * keras.ops.sum(inputs["image"], (1, 2))[:, None]
    seen = dxnb.explain(keras.Model(inputs, total), {"tokens": np.array([[2, 4, 0]]), "image": np.ones((1, 2, 2))})
    np.testing.assert_allclose(drawn(seen, tmp_path).maps["tokens"], [[3, -2, 0]], atol=1e-5)
    np.testing.assert_allclose(seen.maps["image"], 2, 1e-6)


def test_an_audio_clip_and_pixels_behind_a_preprocess(tmp_path):
    clip = np.sin(np.arange(4000), dtype=np.float32)[None]
    kernel = (clip * (np.arange(4000) // 400 == 7)).T
    seen = dxnb.explain(linear(kernel, [0]), clip, domain=dxnb.Domain(-1, 1, sample_rate=4000))
    assert "is 0.7 to 0.8 s (100%)" in repr(drawn(seen, tmp_path))
    seen = dxnb.explain(linear([[1], [2]], [0]), np.uint8([[255, 51]]), preprocess=lambda it: it / 255)
    np.testing.assert_allclose(seen.maps, [[1, 0.4]], 1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 3}, "target=3 is none of the 3 outputs"),
        ({"target": [0, 1]}, "for each input"),
        ({"target": 0, "neuron": ("hidden", 0)}, "Pass one"),
        ({"neuron": ("hidden", 8)}, "from 0 to 7"),
        ({"neuron": ("hiden", 0)}, "hidden"),
        ({"baseline": np.zeros(5)}, r"baseline= has shape \(5,\)"),
        ({"baseline": np.zeros((2, 4))}, "baseline= holds 2 inputs"),
        ({"baseline": "black"}, "baseline="),
        ({"steps": 0}, "steps=0"),
    ],
)
def test_bad_arguments(x, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explain(mlp(), x, **options)


def test_an_interrupt_keeps_the_inputs_that_are_done(x):
    def stream():
        yield from (x[:2], x[2:4], x[4:6])
        raise KeyboardInterrupt

    with pytest.raises(dxnb.Interrupted) as caught:
        dxnb.explain(model := mlp(), stream())
    partial = caught.value.partial
    assert not partial.complete
    np.testing.assert_allclose(partial.maps, dxnb.explain(model, x[: len(partial)]).maps, atol=1e-6)
