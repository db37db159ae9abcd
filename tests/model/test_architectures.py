"""Models as people build them, through `cover` and through a monitor."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import (
    CompiledCall,
    Peeking,
    Subclassed,
    assert_same_hits,
    figures,
    layers,
    may_run_eagerly,
    mlp,
    rows,
)


def both_ways(model, x, **options):
    """Measures with a monitor, compiled and eagerly, and with `cover`, and checks that they agree."""
    criteria = [dxnb.NC(0.4), dxnb.TKNC(2), dxnb.TKNP(1)]
    with dxnb.monitor(model, criteria=criteria, **options) as monitor:
        model.predict(x, verbose=0, batch_size=len(x))
        compiled = monitor.coverage
        monitor.reset()
        model(x)
    cov = dxnb.cover(model, x, criteria=criteria, **options)
    for other in (compiled, monitor.coverage):
        assert (list(other.layers), other.n_inputs) == (list(cov.layers), len(x))
        assert_same_hits(other, cov)
    return cov


def widths(cov):
    return {key: layer.n_neurons for key, layer in cov.layers.items()}


@pytest.mark.parametrize("measure", [dxnb.cover, both_ways])
def test_a_sequential_that_was_never_called_is_built_as_keras_would(x, measure):
    def make():
        keras.utils.set_random_seed(0)
        return keras.Sequential([layers.Dense(5, name="a"), layers.Dense(2, name="b")])

    model = make()
    assert widths(measure(model, x)) == {"a": 5, "b": 2}
    np.testing.assert_array_equal(model(x[:3]), make()(x[:3]))


def test_a_nested_base_counts_under_unique_names(x):
    base = keras.Sequential([keras.Input((4,)), layers.Dense(5, name="dense"), layers.ReLU(name="relu")], name="base")
    base.trainable = False
    model = keras.Sequential([keras.Input((4,)), base, layers.Dense(2, name="dense")])
    assert widths(both_ways(model, x)) == {"base/dense": 5, "base/relu": 5, "dense": 2}
    for chosen, keys in [("base", ["base/dense", "base/relu"]), ("*dense", ["base/dense", "dense"])]:
        assert list(dxnb.cover(model, x, layers=chosen).layers) == keys
    assert list(dxnb.cover(model, x, layers=lambda layer: isinstance(layer, layers.ReLU)).layers) == ["base/relu"]
    with pytest.raises(dxnb.Error, match="Did you mean 'base/relu'"):
        dxnb.cover(model, x, layers="relu")


def test_a_layer_used_twice_is_one_set_of_neurons_fed_by_both_calls():
    x, shared = keras.Input((6,)), layers.Rescaling(1.0, name="shared")
    model = keras.Model(x, layers.Subtract(name="gap")([shared(x[:, :3]), shared(x[:, 3:])]))
    inputs = rows([9, 0, 0, 0, 5, 0], [0, 5, 0, 9, 0, 0])
    cov = both_ways(model, inputs[:1])
    assert (widths(cov), cov.uncovered("nc")) == ({"shared": 3, "gap": 3}, [("shared", 2), ("gap", 1), ("gap", 2)])
    assert dxnb.profile(model, inputs[:1]).mean["shared"].tolist() == [4.5, 2.5, 0]
    assert dxnb.cover(model, inputs, layers="shared")["tknp"] == 2  # The two calls are not interchangeable.
    assert set(cov.left_out.values()) == {"is a raw operation, not a layer"}


def test_one_activation_on_two_widths_and_two_layers_of_one_name(x):
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.act, self.second, self.first = (
                layers.ReLU(name="act"),
                layers.Dense(2, name="d"),
                layers.Dense(5, name="d"),
            )

        def call(self, x):
            return self.act(self.second(self.act(self.first(x))))

    assert list(widths(both_ways(Model(), x)).items()) == [("d#2", 5), ("act", 5), ("d", 2), ("act#2", 2)]


class OwnTrainStep(Subclassed):
    def train_step(self, data):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self(data[0]) ** 2)
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


@pytest.mark.parametrize("kind", [Subclassed, OwnTrainStep, CompiledCall])
def test_a_subclassed_model_is_the_same_as_a_sequential_one(x, y, kind):
    model, twin = kind(), mlp()
    model(x)
    model.set_weights(twin.get_weights())
    model.compile(keras.optimizers.SGD(0.0), "sparse_categorical_crossentropy")
    assert_same_hits(both_ways(model, x), both_ways(twin, x))
    with dxnb.monitor(model) as monitor:
        model.fit(x, y, verbose=0)
    assert_same_hits(monitor.coverage, dxnb.cover(twin, x))
    assert monitor.history[-1].training


def test_a_train_step_that_never_calls_the_model_is_named(x, y):
    class Bypassing(Subclassed):
        def train_step(self, data):
            return {"loss": tf.reduce_sum(self.hidden(data[0]))}

    model = Bypassing()
    model.compile()
    with dxnb.monitor(model):
        model(x)
        with pytest.warns(dxnb.Warning, match=r"fit\(\) gave the monitor no inputs"):
            model.fit(x, y, verbose=0)


def test_layers_made_in_build_own_weights_and_added_losses(x, y):
    class Block(layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight((), "ones")
            self.inner = layers.Dense(3, name="inner")

        def call(self, x):
            self.add_loss(keras.ops.mean(x**2))
            return self.gain * self.inner(x)

    class Model(keras.Model):
        def build(self, shape):
            self.block, self.drop = Block(name="block"), layers.Dropout(0.5, name="drop")

        def call(self, x):
            return self.drop(self.block(x))

    def trained(is_monitored):
        keras.utils.set_random_seed(0)
        model = Model()
        model.compile("sgd", "mse")
        monitor = dxnb.monitor(model) if is_monitored else None
        return model.fit(x, x[:, :3], shuffle=False, verbose=0).history, monitor

    losses, monitor = trained(True)
    assert losses == trained(False)[0]
    assert widths(monitor.coverage) == widths(dxnb.cover(Model(), x)) == {"block/inner": 3, "block": 3}


def test_activations_agree_whether_fused_or_separate(x):
    fused = keras.Sequential(
        [keras.Input((4,)), layers.Dense(6, layers.LeakyReLU()), layers.Dense(5), layers.Dense(3, "softmax")]
    )
    parts = [
        layers.Dense(6),
        layers.LeakyReLU(),
        layers.Dense(5),
        layers.Activation("linear"),
        layers.Dense(3),
        layers.Softmax(),
    ]
    separate = keras.Sequential([keras.Input((4,)), *parts])
    separate.set_weights(fused.get_weights())
    assert [dxnb.cover(model, x).n_neurons for model in (fused, separate)] == [14, 23]
    results = [both_ways(model, x, layers="activations") for model in (fused, separate)]
    assert results[0].n_neurons == 9
    assert_same_hits(*results)


@pytest.mark.parametrize("dtype", ["mixed_float16", "mixed_bfloat16", "float64"])
def test_other_precisions_keep_statistics_in_float32(dtype):
    model = keras.Sequential(
        [keras.Input((400, 2), dtype=dtype.removeprefix("mixed_")), layers.ReLU(name="a", dtype=dtype)]
    )
    x = np.tile(rows([[512, 1], [1024, 2]]), (3, 200, 1))  # The sum overflows float16.
    assert dxnb.profile(model, x).mean["a"].tolist() == [768, 1.5]
    assert both_ways(model, x)["nc"] == 0.5


def test_a_saturated_softmax_and_a_single_sigmoid_give_no_nan(x):
    inputs = keras.Input((4,))
    model = keras.Model(
        inputs, [layers.Dense(3, "softmax", name="many")(inputs), layers.Dense(1, "sigmoid", name="one")(inputs)]
    )
    cov = dxnb.cover(model, 1e4 * x, profile=dxnb.profile(model, 1e4 * x))
    assert (cov.layers["many"]["nc"], cov["nbc"], cov.unreachable("nc")) == (1, 0, [("one", 0)])
    assert cov.layers["one"].hits("kmnc")[0, [0, -1]].all()


def text_model():
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(9, 4, mask_zero=True, name="embed")(tokens)
    x = layers.MultiHeadAttention(2, 2, name="attend")(x, x)
    both = layers.Bidirectional(layers.LSTM(3, return_sequences=True), name="both")(x)
    each = layers.TimeDistributed(layers.Dense(5, "relu"), name="each")(x)
    return keras.Model(tokens, [both, each, layers.GRU(2, return_state=True, name="gru")(x)[0]])


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.slow
def test_padding_under_a_mask_is_not_input():
    model, tokens = text_model(), np.random.default_rng(0).integers(1, 9, (12, 5))
    padded = np.pad(tokens, [(0, 0), (0, 4)])
    cov = both_ways(model, padded)
    assert widths(cov) == {"embed": 4, "both": 6, "attend": 4, "each": 5, "gru": 2}
    assert_same_hits(cov, both_ways(model, tokens))
    short, long = dxnb.profile(model, tokens), dxnb.profile(model, iter([padded[:6], tokens[6:]]))
    np.testing.assert_allclose(
        long.mean["embed"], model.get_layer("embed").embeddings.numpy()[tokens].mean((0, 1)), 1e-4
    )
    for key in short.mean:
        np.testing.assert_allclose(long.mean[key], short.mean[key], atol=1e-7)


@pytest.mark.parametrize("neurons", ["channel", "element"])
def test_an_input_that_is_all_padding_hits_nothing(neurons):
    model = keras.Sequential([keras.Input((3,), dtype="int32"), layers.Embedding(9, 4, mask_zero=True)])
    cov = dxnb.cover(model, np.zeros((2, 3), int), profile=dxnb.profile(model, np.array([[1, 2, 0]]), neurons=neurons))
    assert set(figures(cov).values()) == {0}
    assert ["only padding" in note for note in cov.notes] == [True]


def test_text_inputs():
    words = layers.TextVectorization(vocabulary=["good", "bad"], output_sequence_length=3, name="words")
    model = keras.Sequential([keras.Input((), dtype="string"), words, layers.Embedding(4, 2, name="embed")])
    cov = dxnb.cover(model, np.array(["good good", "bad"]))
    assert (widths(cov), cov.left_out) == ({"embed": 2}, {"words": "has no dense floating-point output"})


def test_channels_first_carries_through_layers_that_do_not_declare_it():
    pool = layers.MaxPooling1D(1, data_format="channels_first", name="pool")
    profile = dxnb.profile(
        keras.Sequential([keras.Input((2, 3)), pool, layers.ReLU(name="relu")]), rows([[1, 2, 3], [4, 5, 9]])
    )
    assert profile.mean["pool"].tolist() == profile.mean["relu"].tolist() == [2, 6]


def test_outputs_without_a_row_per_input_and_layers_in_branches_are_listed():
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.place, self.mix, self.branch = (
                layers.Embedding(4, 2, name="place"),
                layers.Dense(2, name="mix"),
                layers.ReLU(name="branch"),
            )

        def call(self, x):
            x = self.mix(x + self.place(tf.range(4)))
            return tf.cond(tf.reduce_sum(x) > 0, lambda: self.branch(x), lambda: x)

    cov = both_ways(Model(), np.ones((4, 4, 2), np.float32))  # As many inputs as places.
    assert widths(cov) == {"mix": 2}
    assert cov.left_out == {
        "place": "has no row of output for each input",
        "branch": "does not run at inference, or only inside a loop or branch",
    }


@may_run_eagerly
def test_a_model_that_only_runs_eagerly(x):
    model, twin = Peeking(), mlp()
    model.build((None, 4))
    model.set_weights(twin.get_weights())
    with dxnb.monitor(model) as monitor:
        model(x)
    for cov in (monitor.coverage, dxnb.cover(model, x)):
        assert_same_hits(cov, dxnb.cover(twin, x))


def test_a_stateful_rnn_keeps_its_state():
    rnn = layers.SimpleRNN(3, stateful=True)
    model = keras.Sequential([keras.Input((2, 1), batch_size=4), rnn])
    x = np.ones((8, 2, 1), np.float32)
    model(x[:4])
    state = rnn.states[0].numpy()
    assert dxnb.cover(model, x, profile=dxnb.profile(model, x, batch_size=4), batch_size=4).n_inputs == 8
    np.testing.assert_array_equal(rnn.states[0].numpy(), state)


@pytest.mark.filterwarnings("ignore:Layer InputLayer does not have a `quantize`")  # From Keras 3.13 itself.
def test_a_quantised_model(x):
    model = mlp()
    dxnb.cover(model, x)
    model.quantize("int8")
    assert widths(both_ways(model, x)) == {"hidden": 8, "out": 3}
    np.testing.assert_allclose(dxnb.profile(model, x).high["out"], model.predict(x, verbose=0).max(0), 1e-5)


def test_augmentation_and_dropout_are_listed_not_counted():
    parts = [
        layers.RandomFlip(name="flip"),
        layers.ZeroPadding2D(name="pad"),
        layers.Conv2D(2, 1, name="conv"),
        layers.SpatialDropout2D(0.5, name="drop"),
    ]
    model, x = keras.Sequential([keras.Input((None, None, 1)), *parts]), np.ones((2, 4, 4, 1), np.float32)
    cov = dxnb.cover(model, x)
    assert (widths(cov), list(cov.left_out)) == ({"conv": 2}, ["flip", "pad", "drop"])
    with pytest.raises(dxnb.Error, match="'drop', which has no neurons: it only rearranges"):
        dxnb.cover(model, x, layers="drop")
    with pytest.raises(dxnb.Error, match="x changed size"):
        dxnb.cover(model, iter([x, x[:, :3]]), neurons="element")


def test_rows_that_turn_out_not_to_be_inputs_hit_nothing_and_break_nothing(x):
    class Picky(Subclassed):
        def call(self, x):
            return self.out(tf.boolean_mask(self.hidden(x), x[:, 0] > 0))

    model = Picky()
    cov = both_ways(model, x)
    assert (cov.layers["out"]["tknc"], cov.layers["hidden"]["tknc"] > 0) == (0, True)


def test_channels_first_before_any_layer_says_so_and_last_after_a_transpose():
    x = image = keras.Input((3, 8, 8))
    x = layers.AveragePooling2D(2, data_format="channels_first", name="pool")(layers.Rescaling(2.0, name="scale")(x))
    model = keras.Model(image, layers.LayerNormalization(name="norm")(keras.ops.transpose(x, (0, 2, 3, 1))))
    assert widths(dxnb.cover(model, np.ones((2, 3, 8, 8)))) == {"scale": 3, "pool": 3, "norm": 3}


def test_a_layer_whose_rows_depend_on_the_data_is_named_in_the_notes(x):
    class Detector(Subclassed):
        def call(self, x):
            return self.out(tf.boolean_mask(self.hidden(x), x[:, 0] > 0))

    assert dxnb.cover(Detector(), x).notes[0].startswith("No values came from out")


def test_a_stateful_model_gets_its_own_batch_size():
    model = keras.Sequential([keras.Input((2, 1), batch_size=4), layers.SimpleRNN(2, stateful=True)])
    assert dxnb.cover(model, np.ones((16, 2, 1))).n_inputs == 16


def test_running_eagerly_is_said_once_with_its_cause(x):
    with pytest.warns(dxnb.Warning, match="cannot be compiled.*symbolic") as caught:
        dxnb.cover(Peeking(), x, batch_size=7)
    assert len(caught) == 1
