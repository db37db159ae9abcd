"""Models as people build them."""

import gc
import weakref

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.excitable.games import assert_adds_up, assert_same_excitation
from tests.networks import CompiledCall, Peeking, Subclassed, layers, linear, may_run_eagerly, mlp, rows


@pytest.mark.parametrize("method", ["exact", "path"])
def test_a_skip_connection_takes_part_of_the_change_past_a_layer(method):
    x = keras.Input((1,))
    model = keras.Model(x, layers.Add(name="sum")([x, layers.Rescaling(2.0, name="side")(x)]))
    ex = dxnb.excite(model, rows([0]), [0], perturbed=rows([1]), method=method)
    np.testing.assert_allclose([ex.values[key][0, 0] for key in ("side", "sum")], [4, 9], rtol=1e-5)
    assert (ex.total["side"].tolist(), ex.loss_change.tolist()) == ([4], [9])


def test_a_shared_layer_swaps_a_neuron_at_both_calls():
    x, shared = keras.Input((4,)), layers.Rescaling(1.0, name="shared")
    model = keras.Model(x, keras.ops.sum(shared(x[:, :2]) + 10 * shared(x[:, 2:]), 1, True))
    ex = dxnb.excite(model, rows([0, 0, 0, 0]), [0], perturbed=rows([1, 2, 1, 0]), method="exact")
    assert ex.values["shared"].tolist() == [[11 * 13, 2 * 13]]


@pytest.mark.parametrize(("data_format", "expected"), [("channels_last", [9, 12]), ("channels_first", [3, 7, 11])])
def test_a_channel_swaps_its_whole_map(data_format, expected):
    parts = [
        layers.MaxPooling1D(1, data_format=data_format, name="a"),
        layers.Flatten(),
        layers.Dense(1, None, False, "ones"),
    ]
    model, moved = keras.Sequential([keras.Input((3, 2)), *parts]), rows([[1, 2], [3, 4], [5, 6]])
    np.testing.assert_allclose(dxnb.excite(model, 0 * moved, [0], perturbed=moved).values["a"] / 21, [expected], 1e-5)
    by_element = dxnb.excite(model, 0 * moved, [0], perturbed=moved, neurons="element", method="sampled", layers="a")
    np.testing.assert_allclose(by_element.values["a"] / 21, [[1, 2, 3, 4, 5, 6]], 1e-5)


def separate_softmax():
    return keras.Sequential(
        [layers.Dense(8, "relu", name="hidden"), layers.Dense(3, name="out"), layers.Softmax(name="last")]
    )


@pytest.mark.parametrize("make", [Subclassed, CompiledCall, Peeking, separate_softmax, lambda: mlp(jit_compile=True)])
@may_run_eagerly
def test_however_it_is_written_the_output_layer_plays_on_its_logits(x, y, make):
    model, twin = make(), mlp()
    model(x)
    model.set_weights(twin.get_weights())
    ex, expected = (dxnb.excite(it, x[:5], y[:5], eps=0.3, domain=dxnb.Domain(-9, 9)) for it in (model, twin))
    assert_same_excitation(ex, expected, 1e-4)
    kernel, bias = twin.get_layer("out").get_weights()
    np.testing.assert_allclose(ex.activations["out"], twin.get_layer("hidden")(ex.perturbed) @ kernel + bias, atol=1e-5)


def test_a_deep_nested_model_whose_layers_share_graphs(x, y):
    base = keras.Sequential(
        [keras.Input((4,)), *(layers.Dense(3 + n % 2, "tanh", name=f"d{n}") for n in range(13))], name="base"
    )
    model = keras.Sequential([keras.Input((4,)), base, layers.Dense(3, "softmax", name="out")])
    ex = assert_adds_up(model, x[:3], y[:3], [f"base/d{n}" for n in range(13)], perturbed=x[3:6])
    alone = dxnb.excite(model, x[:3], y[:3], perturbed=x[3:6], layers="base/d4")
    np.testing.assert_allclose(ex.values["base/d4"], alone.values["base/d4"], atol=1e-6)


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
def test_tokens_under_a_mask_are_perturbed_by_the_user():
    parts = [
        layers.Embedding(9, 4, mask_zero=True, name="embed"),
        layers.GRU(3, name="gru"),
        layers.Dense(1, "sigmoid", name="out"),
    ]
    model, tokens, other = (
        keras.Sequential([keras.Input((None,), dtype="int32"), *parts]),
        np.array([[1, 2]]),
        np.array([[3, 2]]),
    )
    ex = assert_adds_up(model, tokens, [1], ["embed", "gru", "out"], perturbed=other)
    padded = dxnb.excite(
        model, np.pad(tokens, [(0, 0), (0, 3)]), [1], perturbed=np.pad(other, [(0, 0), (0, 3)]), layers="embed"
    )
    np.testing.assert_allclose(padded.values["embed"], ex.values["embed"], atol=1e-6)
    with pytest.raises(dxnb.Error, match=r"eps= cannot perturb x.*perturbed="):
        dxnb.excite(model, tokens, [1], eps=1)


def test_several_inputs_and_outputs(x, y, tmp_path):
    inputs = {"numbers": keras.Input((4,), name="numbers"), "token": keras.Input((), dtype="int32", name="token")}
    joined = layers.Concatenate()([inputs["numbers"], layers.Embedding(3, 2, name="embed")(inputs["token"])])
    model = keras.Model(
        inputs, {"kind": layers.Dense(3, "softmax", name="kind")(joined), "size": layers.Dense(1, name="size")(joined)}
    )
    given = {"numbers": x[:4], "token": y[:4]}
    ex = assert_adds_up(
        model, given, y[:4], ["kind"], eps=0.25, output="kind", domain={"numbers": dxnb.Domain(-9, 9), "token": None}
    )
    assert not ex.values["size"].any()
    assert not ex.values["embed"].any()
    ex.save(tmp_path / "ex.dxnb")
    made = dxnb.load(tmp_path / "ex.dxnb").perturbed
    np.testing.assert_allclose(np.abs(made["numbers"] - x[:4]), 0.25, atol=1e-6)
    assert made["token"].tolist() == y[:4].tolist()
    with pytest.raises(dxnb.Error, match=r"has the outputs \['kind', 'size'\]"):
        dxnb.excite(model, given, y[:4], eps=0.25)


def test_one_sigmoid_and_several():
    options = {"perturbed": rows([1, -2]), "method": "exact"}
    ex = dxnb.excite(linear([[1], [1]], [0], "sigmoid"), rows([0, 0]), [1], **options)
    np.testing.assert_allclose(ex.values["out"], [[np.log((1 + np.e) / 2)]], 1e-5)
    ex = dxnb.excite(linear(np.eye(2), [0, 0], "sigmoid"), rows([0, 0]), [[0, 1]], **options)
    np.testing.assert_allclose(ex.values["out"], [np.log((1 + np.exp([1, 2])) / 2) / 2], 1e-5)


def test_preprocessing_and_mixed_precision(x, y):
    model = keras.Sequential(
        [
            keras.Input((4,)),
            layers.Dense(8, "relu", name="hidden", dtype="mixed_float16"),
            layers.Dense(3, "softmax", name="out"),
        ]
    )
    raw = np.round(x[:5] * 20 + 128).astype(np.uint8)
    ex = dxnb.excite(
        model, raw, y[:5], eps=10, domain=dxnb.Domain(0, 255, levels=256), preprocess=lambda it: (it - 128) / 20
    )
    assert np.abs(ex.perturbed - raw).tolist() == [[10] * 4] * 5
    expected = dxnb.excite(mlp(), (raw - 128.0) / 20, y[:5], perturbed=(ex.perturbed - 128) / 20)
    assert np.abs(expected.values["hidden"]).max() > 0.1
    np.testing.assert_allclose(ex.values["hidden"], expected.values["hidden"], atol=0.02)


def test_a_sparse_input():
    model = keras.Sequential(
        [
            keras.Input((2,), sparse=True),
            layers.Dense(2, None, False, "identity", name="a"),
            layers.Dense(1, None, False, "ones"),
        ]
    )
    x, moved = (tf.sparse.from_dense(rows(row)) for row in ([1, 0], [2, 2]))
    np.testing.assert_allclose(dxnb.excite(model, x, [1], perturbed=moved).values["a"], [[3, 6]], 1e-5)


def test_a_deleted_model_is_freed(x, y):
    model = mlp()
    results = dxnb.excite(model, x, y, eps=0.1), dxnb.sense(model, x, y, eps=0.1, method="swarm", steps=1, particles=2)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
    assert len(results[0]) == len(results[1].outcomes) == 40


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
def test_padding_stays_padding_and_a_changed_mask_is_named():
    parts = [layers.Masking(), layers.Rescaling(1.0, name="a"), layers.SimpleRNN(2), layers.Dense(1)]
    parts[1].supports_masking = True
    model, x = keras.Sequential([keras.Input((2, 1)), *parts]), rows([[1], [0]])
    ex = dxnb.excite(model, x, [5], eps=0.5, direction="random", domain=dxnb.Domain(-9, 9), layers="a")
    assert (np.abs(ex.perturbed - x).tolist(), "goes past" in str(ex.notes)) == ([[[0.5], [0]]], False)
    assert "goes past a, by" in dxnb.excite(model, x, [5], perturbed=rows([[1], [1]]), layers="a").notes[-1]


def test_each_array_has_its_own_eps():
    a, b = keras.Input((1,)), keras.Input((1,))
    model, x = keras.Model([a, b], layers.Add()([a, b])), [rows([0.5]), rows([50])]
    domain = [dxnb.Domain(0, 1), dxnb.Domain(0, 100)]
    np.testing.assert_allclose(np.ravel(dxnb.excite(model, x, [0], domain=domain).perturbed), [0.6, 60])
    assert "of 0.2 to 1 by" in repr(dxnb.excite(model, x, [0], eps=[0.2, 1], domain=domain))


def test_an_output_for_each_step():
    model = keras.Sequential([keras.Input((None, 1)), layers.Dense(1, "sigmoid", kernel_initializer="ones", name="a")])
    x, options = np.zeros((1, 2, 1), np.float32), {"loss": "binary_crossentropy"}
    ex = dxnb.excite(model, x, [[0, 0]], perturbed=x + 1, **options)
    np.testing.assert_allclose(ex.loss_change, np.log((1 + np.e) / 2), 1e-5)
    batches = [(np.zeros((1, n, 1), np.float32), np.zeros((1, n))) for n in (2, 3)]
    with pytest.raises(dxnb.Error, match="outputs of 2 values, and then of 3"):
        dxnb.excite(model, iter(batches), perturbed=iter(batches), **options)
