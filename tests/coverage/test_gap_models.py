"""`find_gaps` on each kind of model. The inputs are of two kinds, and the tests hold only the first."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core import nests
from dxnb.plots.gaps import Drawer
from tests.networks import Subclassed, layers

IS_SECOND = np.arange(600) % 3 == 0


def numbers(*shape):
    values = np.random.default_rng(0).random((600, *shape), np.float32) / 4
    values[IS_SECOND] += 0.75
    return values


def tokens():
    x = np.random.default_rng(0).integers(1, 5, (600, 6)) + 4 * IS_SECOND[:, None]
    parts = [layers.Embedding(9, 8, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    return keras.Sequential([keras.Input((None,), dtype="int32"), *parts]), np.pad(x, [(0, 0), (0, 2)])


def sentences():
    words = layers.TextVectorization(vocabulary=["good", "bad", "$film$"], output_mode="multi_hot")
    model = keras.Sequential([keras.Input((), dtype="string"), words, layers.Dense(4), layers.Dense(1)])
    return model, np.where(IS_SECOND, "bad $film$", "good $film$")


def columns_with_words():
    inputs = {"city": keras.Input((1,), dtype="string", name="city"), "pay": keras.Input((1,), name="pay")}
    city = layers.StringLookup(vocabulary=["Oslo", "Rome"], output_mode="one_hot")(inputs["city"])
    model = keras.Model(inputs, layers.Dense(1)(layers.Concatenate()([keras.ops.cast(city, "float32"), inputs["pay"]])))
    return model, {"city": np.where(IS_SECOND, "Rome", "Oslo"), "pay": np.random.default_rng(0).random(600)}


def two_inputs_and_two_heads():
    image, extra = keras.Input((100, 100, 1)), keras.Input((2,))
    joined = layers.Concatenate()([layers.GlobalAveragePooling2D()(image), extra])
    return keras.Model([image, extra], [layers.Dense(3)(joined), layers.Dense(1)(joined)]), [
        numbers(100, 100, 1),
        numbers(2),
    ]


def each_pixel():
    return keras.Sequential([keras.Input((6, 6, 1)), layers.Conv2D(3, 3), layers.Softmax()]), numbers(6, 6, 1)


def stateful():
    rnn = layers.SimpleRNN(3, stateful=True, recurrent_initializer="zeros")
    return keras.Sequential([keras.Input((2, 1), batch_size=50), rnn]), numbers(2, 1)


def subclassed():
    return Subclassed(), numbers(4)


def sound():
    model = keras.Sequential([keras.Input((3000,)), layers.Reshape((3000, 1)), layers.Conv1D(2, 9, strides=500)])
    return model, numbers(3000)


def taken(x, rows):
    return nests.map_structure(lambda part: part[rows], x)


@pytest.mark.parametrize(
    "make", [tokens, sentences, columns_with_words, two_inputs_and_two_heads, each_pixel, stateful, subclassed, sound]
)
def test_the_second_kind_is_found_shown_and_saved(make, tmp_path):
    model, x = make()
    dxnb.find_gaps(model, taken(x, ~IS_SECOND), x).save(tmp_path / "gaps.dxnb")
    gaps = dxnb.load(tmp_path / "gaps.dxnb")
    places = np.concatenate([region.train_index for region in gaps.regions])
    assert IS_SECOND[places].mean() > 0.9
    assert len(places) > 180
    assert IS_SECOND[dxnb.prioritize(model, x, by=gaps)[:50]].mean() > 0.9
    thumbnail = Drawer(gaps).thumbnail(gaps._examples(0)[0])
    if make is columns_with_words:
        assert (gaps.regions[0].columns["city"], thumbnail["text"][:18]) == ("Rome", "city = Rome, pay =")
    elif make in (tokens, sentences):
        assert (gaps.regions[0].columns, set(thumbnail["text"].split()) <= {*"5678", "bad", "$film$"}) == ({}, True)
    assert gaps.plot(most=1)._repr_png_().startswith(b"\x89PNG")


def test_raw_inputs_behind_a_preprocess():
    model, x = each_pixel()
    raw, options = (255 * x).astype(np.uint8), {"preprocess": lambda pixels: tf.cast(pixels, "float32") / 255}
    gaps = dxnb.find_gaps(model, raw[~IS_SECOND], raw, **options)
    assert IS_SECOND[gaps.regions[0].train_index].all()
    assert IS_SECOND[dxnb.prioritize(model, raw, by=gaps, **options)[:180]].all()
    with pytest.raises(dxnb.Error, match="behind a preprocess="):
        dxnb.prioritize(model, raw, by=gaps)


def test_images_of_several_sizes_and_sparse_rows():
    model, x = keras.Sequential([keras.Input((None, None, 1)), layers.Conv2D(3, 1)]), numbers(4, 4, 1)
    gaps = dxnb.find_gaps(model, iter([x[~IS_SECOND]]), iter([x[:300], x[300:, :3]]))
    assert IS_SECOND[gaps.regions[0].train_index].all()
    assert {row.shape for row in gaps._map.inputs} == {(4, 4, 1), (3, 4, 1)}
    model, x = keras.Sequential([keras.Input((4,), sparse=True), layers.Dense(1)]), numbers(4)
    gaps = dxnb.find_gaps(model, tf.sparse.from_dense(x[~IS_SECOND]), tf.sparse.from_dense(x))
    assert IS_SECOND[gaps.regions[0].train_index].all()
    assert Drawer(gaps).text(gaps._examples(0)[0]).startswith("Training input")
