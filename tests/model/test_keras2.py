"""Keras 2 files, against the outputs that Keras 2 itself gave."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tf_keras
from tf_keras import layers as old

import dxnb
from dxnb.backends.tensorflow import tree
from dxnb.backends.tensorflow.keras2 import rebuilding
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.backends.tensorflow.serialize import SerializedModel
from dxnb.model import fingerprints
from dxnb.model.loading import as_model
from tests.test_package import in_new_process

DATA = Path(__file__).parents[1] / "data"
pytestmark = pytest.mark.filterwarnings("ignore:::tf_keras", "ignore:You are saving your model as an HDF5")


def saved(model, path):
    """With random weights throughout, since a new BatchNormalization or bias would hide a mistake."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        if getattr(weight, "dtype", tf.string).is_floating:
            low = 0.5 if "variance" in weight.name or "gamma" in weight.name else -0.6
            weight.assign(random.uniform(low, low + 1.2, weight.shape))
    for layer in model.layers:
        layer.finalize_state()  # Normalization computes with copies of its weights.
    model.save(path)
    return path


def inputs(*shape):
    return np.random.default_rng(1).normal(size=(5, *shape)).astype(np.float32)


def assert_same(model, reference, x):
    expected = tf.nest.flatten(reference(tf.nest.map_structure(tf.constant, x), training=False))
    for ours, theirs in zip(tf.nest.flatten(model.predict_on_batch(x)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def left_to_keras_2(model):
    return {leaf.key for leaf in tree.leaves(model) if type(leaf.layer).__name__ == "Keras2Layer"}


def side_by_side(shape, layers):
    x = tf_keras.Input(shape)
    return tf_keras.Model(x, [layer(x) for layer in layers])


@pytest.mark.parametrize("path", sorted((DATA / "keras2").glob("*.h5")), ids=lambda path: path.stem)
def test_files_of_old_versions_give_the_outputs_that_those_gave(path):
    sample, model = np.load(path.with_suffix(".npz")), as_model(path)
    np.testing.assert_allclose(model(sample["x"]), sample["y"], atol=1e-6)
    assert not left_to_keras_2(model)
    assert any("/" in leaf.key for leaf in tree.leaves(model)) == path.name.startswith("base")


def test_a_file_that_loaded_before_keeps_its_names_and_fingerprints():
    model = as_model(DATA / "keras2.h5")
    assert [leaf.key for leaf in tree.leaves(model)] == [
        "base/conv2d_transpose",
        "base/batch_normalization",
        "depthwise_conv2d",
        "separable_conv2d",
        "reshape",
        "bidirectional",
        "gru",
        "dense",
        "head/out",
    ]
    assert (fingerprints.architecture(model), fingerprints.weights(model)) == (
        "9466d6bc8944715e24205eb21e3d5a89",
        "e861b46e6150b31b457ade1c20d3572b",
    )


def test_layers_for_pictures(tmp_path):
    reference = side_by_side(
        (6, 6, 4),
        [
            old.Conv2D(2, 3, dilation_rate=2, activation="hard_sigmoid", kernel_regularizer="l2", name="conv/1"),
            old.Conv2D(2, 3, data_format="channels_last", activation=old.LeakyReLU(0.1)),
            old.Conv2DTranspose(2, 3, strides=2, padding="same", activation="swish"),
            old.DepthwiseConv2D(3, depth_multiplier=2, activation=tf.nn.relu6),
            old.SeparableConv2D(2, 3, activation="gelu"),
            old.LocallyConnected2D(2, 3, activation="relu", name="local"),
            old.BatchNormalization(trainable=False),
            old.LayerNormalization(axis=[1, 2]),
            old.GroupNormalization(2),
            old.Normalization(),
            old.Rescaling(1 / 127.5, -1),
            old.Resizing(4, 4),
            old.CenterCrop(4, 4),
            old.RandomFlip(),
            old.RandomRotation(0.1),
            old.RandomZoom(0.1),
            old.RandomContrast(0.1),
            old.SpatialDropout2D(0.5),
            old.GaussianNoise(0.5),
            old.AveragePooling2D(3, 2, "same"),
            old.MaxPooling2D(),
            old.GlobalAveragePooling2D(keepdims=True),
            old.UpSampling2D(interpolation="bilinear"),
            old.ZeroPadding2D(((0, 1), (1, 0))),
            old.Cropping2D(1),
            old.Permute((2, 1, 3)),
            old.Flatten(),
            old.PReLU(shared_axes=[1, 2]),
            old.LeakyReLU(0.05),
            old.ReLU(1.0, 0.1, 0.2),
            old.ELU(0.5),
            old.ThresholdedReLU(0.5, name="thresholded"),
            old.Softmax(),
            old.Activation("hard_sigmoid"),
        ],
    )
    model = as_model(saved(reference, tmp_path / "model.h5"))
    assert_same(model, reference, inputs(6, 6, 4))
    assert left_to_keras_2(model) == {"local", "thresholded"}


def test_layers_for_sequences(tmp_path):
    frames = tf_keras.Sequential([old.Dense(2, input_shape=(4,)), old.BatchNormalization(), old.Dense(2)])
    x = tf_keras.Input((5, 4))
    _, *state = old.LSTM(2, return_state=True)(x)
    outputs = [
        old.Bidirectional(old.LSTM(2, recurrent_activation="hard_sigmoid"), "sum")(x),
        old.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid", go_backwards=True)(x),
        old.RNN([old.LSTMCell(2), old.GRUCell(2)])(x),
        old.SimpleRNN(2, time_major=True, return_sequences=True, name="time_major")(x),
        old.LSTM(2, name="decoder")(x, initial_state=state),
        old.TimeDistributed(frames)(x),
        old.Conv1D(2, 2, padding="causal")(x),
        old.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True),
        old.Attention(use_scale=True)([x, x]),
        old.Dot(2, normalize=True)([x, x]),
    ]
    reference = tf_keras.Model(x, outputs)
    model = as_model(saved(reference, tmp_path / "model.h5"))
    assert_same(model, reference, inputs(5, 4))
    assert left_to_keras_2(model) == {"time_major", "decoder"}


@pytest.mark.filterwarnings("ignore:.*does not support masking")  # Keras 3.16 drops the mask after every RNN.
def test_masks_shared_layers_free_lengths_and_dicts(tmp_path):
    x = {name: tf_keras.Input((None,), dtype="int32", name=name) for name in ("left", "right")}
    encoder = tf_keras.Sequential(
        [old.Embedding(3, 2, mask_zero=True), old.LSTM(2, return_sequences=True), old.GRU(2)], name="encoder"
    )
    both = old.Subtract()([encoder(x["left"]), encoder(x["right"])])
    reference = tf_keras.Model(x, {"score": old.Dense(1)(both), "both": both})
    model = as_model(saved(reference, tmp_path / "model.h5"))
    assert_same(model, reference, {"left": np.int32([[1, 2, 0, 0]]), "right": np.int32([[0, 2, 2]])})
    assert len(model.weights) == len(reference.weights)


def test_loading_moves_no_state_and_keeps_dropout_that_is_always_on(tmp_path):
    x = tf_keras.Input((3, 2), batch_size=5)
    steps = old.SimpleRNN(4, stateful=True)(x)
    outputs = [steps, old.Dropout(0.5)(old.BatchNormalization(name="norm")(steps, training=True), training=True)]
    reference = tf_keras.Model(x, outputs)
    model = as_model(saved(reference, tmp_path / "model.h5"))
    np.testing.assert_array_equal(model.get_layer("norm").get_weights(), reference.get_layer("norm").get_weights())
    first, dropped = model(inputs(3, 2))
    np.testing.assert_allclose(first, reference(inputs(3, 2))[0], atol=1e-6)
    assert 0 < np.count_nonzero(dropped) < 20


@pytest.fixture(scope="module")
def transfer(tmp_path_factory):
    """As the tutorials write it: TensorFlow's own operations, then a frozen base, then a head."""
    picture = tf_keras.Input((6, 6, 3))
    features = old.Activation("hard_sigmoid", name="gate")(old.Conv2D(4, 3, name="conv")(picture))
    base = tf_keras.Model(picture, old.BatchNormalization(name="norm")(features), name="base")
    base.trainable = False
    x = tf_keras.Input((6, 6, 3))
    features = base(tf_keras.applications.resnet50.preprocess_input(x * 255) / 64, training=False)
    features = old.LocallyConnected2D(2, 3, activation="tanh", name="local")(features)
    features = tf.reshape(1 - features, [tf.shape(features)[0], 8])
    reference = tf_keras.Model(x, old.Dense(3, activation="softmax", name="head")(features))
    return reference, saved(reference, tmp_path_factory.mktemp("transfer") / "model.h5")


def test_the_tools_run_on_a_model_with_layers_that_only_keras_2_has(transfer, tmp_path):
    (reference, path), x = transfer, np.random.default_rng(0).random((12, 6, 6, 3), np.float32)
    model, y = as_model(path), reference(x).numpy().argmax(1)
    profile = dxnb.profile(model, x)
    assert {"base/conv", "base/gate", "base/norm", "local", "head"} <= set(profile.mean)
    np.testing.assert_allclose(profile.mean["head"], reference(x).numpy().mean(0), atol=1e-5)
    suite = dxnb.attack(model, x, y, eps=0.5)
    assert len(suite)
    assert (reference(suite.inputs).numpy().argmax(1) != y[suite.seed_index]).all()
    assert dxnb.excite(model, x[:2], y[:2], layers=["local"]).values["local"].any()
    packed = SerializedModel(model, x, None).unpacked()
    assert_same(packed, reference, x)

    loss = "sparse_categorical_crossentropy"
    trained, _ = dxnb.retrain(model, suite, x, y, holdout=(1 - x, y), optimizer="sgd", loss=loss)
    for name, moves in [("local", True), ("base", False)]:
        before, after = (it.get_layer(name).get_weights()[0] for it in (model, trained))
        assert (before != after).any() == moves
    trained.save(tmp_path / "trained.keras")
    np.testing.assert_array_equal(as_model(tmp_path / "trained.keras")(x), trained(x))


def test_keras_2_s_own_zip_format(tmp_path):
    reference = tf_keras.Sequential([old.Dense(3, "hard_sigmoid", input_shape=(4,)), old.Dense(2, tf.nn.relu)])
    shutil.unpack_archive(saved(reference, tmp_path / "model.keras"), tmp_path / "unpacked", "zip")
    for path in tmp_path.iterdir():
        assert_same(as_model(path), reference, inputs(4))


def test_a_custom_layer_is_named_and_loads_once_keras_3_knows_it(tmp_path):
    def scale(base):
        class Scale(base):
            def build(self, shape):
                self.factor = self.add_weight(name="factor", shape=shape[1:])

            def call(self, x):
                return x * self.factor

        return Scale

    def cubed(x):
        return x**3

    reference = tf_keras.Sequential([old.Dense(3, cubed, input_shape=(4,)), scale(old.Layer)(name="mine")])
    path = saved(reference, tmp_path / "model.h5")
    with keras.saving.custom_object_scope({"cubed": cubed}):
        with pytest.raises(dxnb.Error, match=r"layer 'mine' .*Scale.*load_weights"):
            as_model(path)
        with keras.saving.custom_object_scope({"cubed": cubed, "Scale": scale(keras.layers.Layer)}):
            assert_same(as_model(path), reference, inputs(4))


@pytest.mark.filterwarnings("ignore:.*does not support masking")
def test_a_lost_mask_is_noticed_and_mended_or_else_refused(tmp_path, monkeypatch):
    masked = [old.Masking(input_shape=(4, 2)), old.Dense(2, name="between"), old.GlobalAveragePooling1D(name="reader")]
    reference, x = tf_keras.Sequential(masked), inputs(4, 2) * np.float32([[1], [0], [1], [0]])
    path = saved(reference, tmp_path / "model.h5")
    monkeypatch.setattr(keras.layers.Dense, "compute_mask", lambda *_: None)
    assert_same(model := as_model(path), reference, x)
    assert left_to_keras_2(model) == {"between"}
    monkeypatch.setattr(rebuilding, "_masks", lambda _: [])
    with pytest.raises(dxnb.Error, match=r"layer 'reader' gives other outputs in Keras 3.*load_weights"):
        as_model(path)


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_a_lambda_is_refused_before_it_runs(tmp_path, capsys, name):
    noisy = old.Lambda(lambda x: print("ran") or x, name="mine")
    tf_keras.Sequential([old.TimeDistributed(noisy, input_shape=(2, 2))]).save(tmp_path / name)
    assert "ran" in capsys.readouterr().out
    with pytest.raises(dxnb.Error, match=r"layer 'mine' is a Lambda.*load_weights"):
        as_model(tmp_path / name)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("layer", "changes", "message"),
    [
        (1, {"function": "io.read_file"}, "calls TensorFlow's io.read_file"),
        (-1, {"activation": {"class_name": "function", "module": "this", "config": "relu"}}, "needs relu from this"),
        (-1, {"activation": {"class_name": "function", "module": "builtins", "config": "print"}}, "needs print"),
    ],
)
def test_a_file_may_name_no_other_code(transfer, tmp_path, layer, changes, message):
    path = shutil.copy(transfer[1], tmp_path)
    with h5py.File(path, "r+") as file:
        description = json.loads(file.attrs["model_config"])
        description["config"]["layers"][layer]["config"] |= changes
        file.attrs["model_config"] = json.dumps(description)
    with pytest.raises(dxnb.Error, match=message):
        as_model(path)


def test_reading_is_quiet_and_leaves_tf_keras_as_keras_3(tmp_path):
    """Without oneDNN, as on a Mac, TensorFlow has no kernel for channels that come first."""
    conv = old.Conv2D(2, 2, data_format="channels_first", input_shape=(3, 4, 4))
    tf_keras.Sequential([conv]).save(tmp_path / "model.h5")
    done = in_new_process(
        "import os; from dxnb.model.loading import as_model\n"
        f"as_model({str(DATA / 'keras2.h5')!r}); os.write(2, b'quiet so far')\n"
        "print(type(as_model('model.h5').layers[0]).__name__)\n"
        "import keras, tensorflow as tf\n"
        "print(tf.keras.Model is keras.Model, 'TF_USE_LEGACY_KERAS' in os.environ)",
        tmp_path,
        TF_ENABLE_ONEDNN_OPTS="0",
    )
    assert done.stdout == "Conv2D\nTrue False\n", done.stderr
    assert done.stderr.startswith("quiet so far")
