"""What `fit` and `predict` take gives what Keras gives, in every tool."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import assert_same_hits, assert_same_suite, classes, layers, mlp

PIXELS = np.random.default_rng(0).integers(256, size=(12, 4, 4, 3)).astype(np.uint8)
CAFFE = PIXELS[..., ::-1] - [103.939, 116.779, 123.68]


def on_pixels(dtype="float32", first=None):
    first = first or layers.Rescaling(1 / 64, -2)
    return keras.Sequential([keras.Input((4, 4, 3), dtype=dtype), first, layers.Flatten(), layers.Dense(3, "softmax")])


def as_floats(x):
    return tf.image.convert_image_dtype(x, tf.float32)


@pytest.mark.parametrize(
    ("preprocess", "pixels", "expected"),
    [
        (keras.applications.resnet50.preprocess_input, PIXELS, CAFFE),
        (
            keras.applications.resnet50.preprocess_input,
            PIXELS.astype(int),
            CAFFE,
        ),
        (lambda x: (x - 128) / 128, PIXELS, PIXELS / 128 - 1),
        (as_floats, PIXELS, PIXELS / 255),
    ],
)
def test_whole_numbers_do_not_wrap_round_in_preprocess(preprocess, pixels, expected):
    model, y = on_pixels(), np.arange(12) % 3
    probabilities = np.asarray(model(expected), np.float64)
    blamed = dxnb.excite(model, pixels, y, perturbed=pixels[::-1], preprocess=preprocess)
    np.testing.assert_allclose(blamed.loss, -np.log(probabilities[np.arange(12), y]), rtol=1e-3, atol=1e-5)
    order = dxnb.prioritize(model, pixels, preprocess=preprocess)
    assert order.tolist() == np.argsort((probabilities**2).sum(1)).tolist()


def test_a_search_refuses_a_preprocess_that_goes_by_the_dtype():
    for tool in (dxnb.explore, dxnb.excite):
        with pytest.raises(dxnb.Error, match=r"gives other values for floats.*/ 255"):
            tool(on_pixels(), PIXELS, np.zeros(12), preprocess=as_floats)


def test_a_model_that_declares_uint8_is_searched_like_its_float_twin():
    model, twin = on_pixels("uint8"), on_pixels()
    twin.set_weights(model.get_weights())
    y = classes([model], PIXELS)[:, 0]
    for search in (dxnb.explore, dxnb.attack, dxnb.sense):
        suite = search(model, PIXELS, y)
        np.testing.assert_array_equal(suite.inputs, search(twin, PIXELS, y).inputs)
        assert len(suite) > 6
        assert (classes([model], suite.inputs.astype(np.uint8))[:, 0] != suite.labels).all()
        assert suite.replay(model).all()
    assert (dxnb.excite(model, PIXELS, y, eps=8).loss_change > 0).all()
    assert "_convert_inputs_to_tensors" not in vars(model._functional)
    assert "convert_input" not in vars(model.dtype_policy)
    nested = keras.Model(given := keras.Input((4, 4, 3), dtype="uint8"), model(given))
    np.testing.assert_array_equal(dxnb.attack(nested, PIXELS, y).inputs, dxnb.attack(twin, PIXELS, y).inputs)
    with pytest.raises(dxnb.Error, match=r"no gradient.*takes uint8"):
        dxnb.explore(on_pixels("uint8", layers.Lambda(as_floats)), PIXELS, y)


class Listed(keras.utils.PyDataset):
    def __init__(self, x, y, **attributes):
        super().__init__()
        self.x, self.y = x, y
        vars(self).update(attributes)

    def __len__(self):
        return len(self.x) // 10

    def __getitem__(self, at):
        return [self.x[10 * at : 10 * at + 10], self.y[10 * at : 10 * at + 10]]


@pytest.fixture
def labels(x):
    return classes([mlp()], x)[:, 0]


def test_a_batch_may_be_a_list_of_inputs_and_labels(x, labels):
    model = mlp()
    assert_same_hits(dxnb.cover(model, Listed(x, labels)), dxnb.cover(model, x, batch_size=10))
    assert_same_suite(dxnb.explore(model, Listed(x, labels)), dxnb.explore(model, x, labels))
    assert dxnb.excite(model, Listed(x, labels)).labels.tolist() == labels.tolist()


@pytest.mark.parametrize("form", ["dataset of dicts", "dataset of tuples", "dict"])
def test_output_picks_its_labels(form, x):
    hidden = layers.Dense(8, "relu")(given := keras.Input((4,)))
    model = keras.Model(given, [layers.Dense(1, name="size")(hidden), layers.Dense(3, "softmax", name="kind")(hidden)])
    kinds = np.argmax(model(x)[1], 1)
    y = (x[:, 0], kinds) if "tuples" in form else {"size": x[:, 0], "kind": kinds}
    data = (x, y) if form == "dict" else (tf.data.Dataset.from_tensor_slices((x, y)).batch(16),)
    assert_same_suite(dxnb.explore(model, *data, output="kind"), dxnb.explore(model, x, kinds, output="kind"))
    assert dxnb.robustness(model, *data, output=1, clever=0, steps=1).accuracy == 1
    assert dxnb.excite(model, *data, output="kind").labels.tolist() == kinds.tolist()
    assert dxnb.gauge(model, *data, output="kind", sets=["fgsm"]).complete
    with pytest.raises(dxnb.Error, match=r"y has the keys \['size'\], and the output is 'kind'"):
        dxnb.attack(model, x, {"size": x[:, 0]}, output="kind")


def test_a_shuffled_folder_is_never_paired_with_labels_in_file_order(tmp_path):
    model = on_pixels()
    y = classes([model], PIXELS)[:, 0]
    for at, picture in enumerate(PIXELS):
        (tmp_path / "all").mkdir(exist_ok=True)
        Image.fromarray(picture).save(tmp_path / "all" / f"{at:02}.png")

    def folder(**options):
        return keras.utils.image_dataset_from_directory(tmp_path, image_size=(4, 4), verbose=False, **options)

    for shuffled in (folder(), folder(labels=None), folder(labels=None).cache()):
        for tool in (dxnb.robustness, dxnb.explore, dxnb.excite, dxnb.gauge):
            with pytest.raises(dxnb.Error, match="is paired with x by place, and x is a dataset that shuffles"):
                tool(model, shuffled, y)
    assert dxnb.robustness(model, folder(shuffle=False), y, steps=1, clever=0).accuracy == 1


def test_other_sources_that_shuffle(x, labels):
    model, generator = mlp(), np.random.default_rng(0)
    order = generator.permutation(40)
    hidden = tf.data.Dataset.from_generator(lambda: [generator.permutation(x)], output_signature=tf.TensorSpec((40, 4)))
    for source, fault in (
        (lambda: Listed(x[order], labels[order]), "holds the same labels in another order"),
        (lambda: iter([(x[order], labels[order])]), "holds the same labels in another order"),
        (lambda: Listed(x[order], labels[order], shuffle=True), "shuffles"),
        (lambda: hidden, "gives other inputs at each reading"),
    ):
        for tool in (dxnb.explore, dxnb.excite):
            with pytest.raises(dxnb.Error, match=fault):
                tool(model, source(), labels)
    with pytest.raises(dxnb.Error, match="a dataset that shuffles"):
        dxnb.prioritize(model, Listed(x, labels, shuffle=True))
    unlabelled = tf.data.Dataset.from_tensor_slices(x).shuffle(40).batch(8)
    with pytest.raises(dxnb.Error, match="perturbed= is paired with x by place, and x shuffles"):
        dxnb.reset_neurons(model, unlabelled, x + 1, {"hidden": [0]})


def test_what_only_looks_like_a_shuffle_is_taken(x, labels):
    model, pairs = mlp(), tf.data.Dataset.from_tensor_slices((x, labels))
    result = dxnb.robustness(model, pairs.shuffle(40).batch(8), steps=1, clever=0)
    assert result.accuracy == 1
    assert "x shuffles, so an input's place" in " ".join(result.notes)
    once = pairs.shuffle(40, reshuffle_each_iteration=False).batch(8)
    assert "already_fails" not in dxnb.explore(model, once, np.concatenate([y for _, y in once]), steps=1).outcomes
    noisy = pairs.map(lambda x, _: x + 1e-6 * tf.random.normal([4])).batch(8)
    assert "already_fails" not in dxnb.explore(model, noisy, labels, steps=1).outcomes
    balanced = np.arange(40) % 2
    assert dxnb.excite(model, Listed(x, balanced), 1 - balanced).labels.tolist() == (1 - balanced).tolist()


@pytest.mark.parametrize("hole", [None, np.nan, pd.NA])
def test_a_missing_category_is_named(hole):
    inputs = {"age": keras.Input((1,), name="age"), "city": keras.Input((1,), dtype="string", name="city")}
    city = layers.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")(inputs["city"])
    model = keras.Model(inputs, layers.Dense(2)(layers.Concatenate()([inputs["age"], city])))
    frame = pd.DataFrame({"age": [1.0, 2.0, 3.0], "city": ["a", "b", hole]})
    with pytest.raises(dxnb.Error, match="no value in column 'city', row 2"):
        dxnb.cover(model, frame)


def test_max_batches_cuts_an_array_and_its_labels_in_every_tool():
    model, x = mlp(), np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32)
    y, limit = classes([model], x)[:, 0], {"batch_size": 3, "max_batches": 2}
    assert_same_suite(dxnb.attack(model, x, y.tolist(), steps=2, **limit), dxnb.attack(model, x[:6], y[:6], steps=2))
    assert len(dxnb.excite(model, x, y, perturbed=x + 0.1, **limit)) == 6
    for by in ("uncertainty", "coverage"):
        assert sorted(dxnb.prioritize(model, x, by=by, **limit)) == list(range(6))


def test_a_model_of_uint8_keeps_its_gradient_after_it_was_run_on_uint8():
    model = keras.Sequential([keras.Input((4,), dtype="uint8"), layers.Rescaling(1 / 255), layers.Dense(3, "softmax")])
    x = np.random.default_rng(0).integers(256, size=(8, 4), dtype=np.uint8)
    y = classes([model], x)[:, 0]
    before = dxnb.attack(model, x, y, eps=100, steps=3)
    dxnb.prioritize(model, x)
    assert_same_suite(dxnb.attack(model, x, y, eps=100, steps=3), before)
