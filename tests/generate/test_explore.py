"""Cases small enough to work by hand."""

import gc
import weakref

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import assert_same_suite, attributes, layers, linear, may_run_eagerly, mlp, rows, splits_at

HUNDREDTHS = dxnb.Domain(0, 1, levels=101)


def test_two_thresholds():
    """They disagree between 0.4 and 0.6. At 0.4 itself the first has no margin, so 0.41 is the nearest finding."""
    models = {"low": splits_at(0.4), "high": splits_at(0.6)}
    suite = dxnb.explore(models, rows([0.3], [0.5], [0.7], [0.0]), domain=HUNDREDTHS, steps=5, step_size=0.04)
    assert suite.outcomes.tolist() == ["found", "already_fails", "found", "exhausted"]
    np.testing.assert_array_equal(suite.inputs, rows([0.41], [0.59]))
    assert suite.predictions.tolist() == [[1, 0], [1, 0]]
    assert (suite.labels.tolist(), suite.steps.tolist()) == ([0, 1], [3, 3])
    assert suite.odd_one_out.tolist() == ["low", "high"]
    np.testing.assert_allclose(suite.distance(), [0.11, 0.11], rtol=1e-5)
    assert suite.replay({"a": splits_at(0.5), "b": splits_at(0.7)}).tolist() == [False, True]
    assert suite.replay(splits_at(0.4)).tolist() == [True, False]


def test_the_margin_is_kept_and_the_target_stands_alone():
    models = [splits_at(0.3), splits_at(0.5), splits_at(0.7)]
    shared = {"domain": HUNDREDTHS, "step_size": 0.01, "steps": 100}
    assert dxnb.explore(models, rows([0.2]), margin=0.45, **shared).inputs == np.float32(0.35)
    suite = dxnb.explore(models, rows([0.2]), target=2, lambda1=5, **shared)
    assert (suite.inputs[0, 0], suite.predictions.tolist()) == (np.float32(0.51), [[1, 1, 0]])
    assert not len(dxnb.explore(models, rows([0.2]), target=1, **shared))


@pytest.mark.parametrize(
    ("objective", "terms", "gradient"),
    [
        # The logits at (0.5, 0.5) are (3, 1) and (1.5, 1), so the second model is the target.
        ("paper", [3, -2 * 1.5], [4 - 2 * 1, 2 - 2 * 2]),
        ("margin", [0, -2 * 0.5], [-2 * (1 - 2), -2 * (2 - 0)]),
    ],
)
def test_the_objectives(objective, terms, gradient):
    models = [linear([[4, 0], [2, 2]], [0, 0], "softmax"), linear([[1, 2], [2, 0]], [0, 0], "softmax")]
    search = dxnb.Search(models, rows([0.5, 0.5]), domain=dxnb.Domain(0, 1), objective=objective, lambda1=2, lambda2=0)
    seen = search._run.timeline.state.rows
    np.testing.assert_allclose(seen["terms"][0], [*terms, 0])
    np.testing.assert_allclose(seen["gradient"][0], gradient)
    search.change(step_size=0.01)
    search.step()
    np.testing.assert_allclose(
        search.inputs[0], 0.5 + 0.01 * np.divide(gradient, np.sqrt(np.mean(np.square(gradient))))
    )


def with_spare_neurons():
    """Input 0 decides the class. "spare" 0 comes on above 0.6 of input 1, and "spare" 1 never does."""
    x = keras.Input((2,))
    spare, out = layers.Dense(2, "relu", name="spare"), layers.Dense(2, name="out")
    model = keras.Model(x, out(layers.Concatenate()([x, spare(x)])))
    spare.set_weights([rows([0, 0], [10, 0]), np.float32([-6, -1])])
    out.set_weights([rows([0, 10], [0, 0], [0, 0], [0, 0]), np.float32([0, -8])])
    return model


def test_the_neuron_term_wakes_a_relu_that_is_off_and_gives_up_on_a_dead_one():
    model, x = with_spare_neurons(), np.tile(rows([0.1, 0.1]), (30, 1))
    shared = {"domain": HUNDREDTHS, "criterion": dxnb.NC(0, scaling="none"), "batch_size": 2, "step_size": 0.05}
    plain, steered = (dxnb.explore(model, x, np.zeros(30), lambda2=weight, **shared) for weight in (0, 5))
    assert next(iter(plain.coverage.values())).layers["spare"].hits("nc").ravel().tolist() == [False, False]
    assert next(iter(steered.coverage.values())).layers["spare"].hits("nc").ravel().tolist() == [True, False]
    assert "spare[1]" in steered.notes[-1]
    assert "dead" in steered.notes[-1]
    assert steered.inputs[-1, 1] == np.float32(0.1)  # With that neuron covered, nothing draws input 1 up any more.


def raw_softmax():
    inner = splits_at(0.4, None)
    return keras.Model(inner.inputs[0], keras.ops.softmax(inner.outputs[0]))


class Averaged(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = splits_at(0.4)

    def call(self, x):
        return (self.inner(x) + self.inner(x)) / 2


class LooksAtValues(Averaged):
    def call(self, x):
        return self.inner(x) if float(tf.reduce_sum(x)) >= 0 else x


def with_two_heads():
    inner = splits_at(0.4)
    return keras.Model(inner.inputs[0], {"other": layers.Dense(5)(inner.inputs[0]), "kind": inner.outputs[0]})


def compiled_by_xla(threshold):
    model = splits_at(threshold)
    model.compile(jit_compile=True)
    return model


@pytest.mark.parametrize(
    "build",
    [
        lambda: splits_at(0.4, None),
        lambda: linear([[10]], [-4], "sigmoid"),
        lambda: linear([[0, 1e4]], [0, -4e3], "softmax"),
        lambda: keras.Sequential([splits_at(0.4, None), layers.Softmax()]),
        raw_softmax,
        Averaged,
        LooksAtValues,
        with_two_heads,
    ],
    ids=["logits", "sigmoid", "saturated", "nested", "raw", "averaged", "eager", "heads"],
)
@may_run_eagerly
def test_however_a_model_ends(build):
    output = "kind" if build is with_two_heads else None
    suite = dxnb.explore([build(), splits_at(0.9)], rows([0.3]), domain=HUNDREDTHS, output=output, target=0)
    assert (suite.inputs[0, 0], suite.predictions.tolist()) == (np.float32(0.41), [[1, 0]])


def test_under_xla_with_a_padded_batch():
    models = [compiled_by_xla(0.4), compiled_by_xla(0.9)]
    suite = dxnb.explore(models, rows([0.3], [0.35], [0.38]), domain=HUNDREDTHS)
    np.testing.assert_array_equal(suite.inputs, rows([0.41], [0.41], [0.41]))


def test_each_model_has_its_own_preprocessing_and_replay_asks_for_it():
    models = {"a": splits_at(0.4), "b": splits_at(0.2)}
    preprocess = {"a": lambda x: x / 100, "b": lambda x: x / 50 - 1}  # They split at 40 and 60.
    x, domain = np.array([[30]], np.uint8), dxnb.Domain(0, 100, levels=101)
    suite = dxnb.explore(models, x, domain=domain, preprocess=preprocess)
    assert suite.inputs == 41
    assert suite.replay(models, preprocess=preprocess).all()
    with pytest.raises(dxnb.Error, match="preprocess=None"):
        suite.replay(models)


def test_regressors_diverge_and_one_departs_from_its_label():
    models = [linear([[1]], [0]), linear([[2]], [0]), linear([[1.2]], [0])]
    suite = dxnb.explore(models, rows([0.2], [0.8]), domain=HUNDREDTHS, tolerance=0.3, step_size=0.01)
    assert suite.outcomes.tolist() == ["found", "already_fails"]
    np.testing.assert_allclose(suite.predictions, [[0.31, 0.62, 0.372]], rtol=1e-6)
    np.testing.assert_allclose(suite.labels, [0.24])
    assert suite.odd_one_out[0] == models[1].name
    alone = dxnb.explore(models[1], rows([0.2]), [0.4], domain=HUNDREDTHS, tolerance=0.3, step_size=0.01)
    assert alone.inputs == np.float32(0.36)
    assert alone.replay(models[1]).all()


def test_multilabel_models():
    models = [linear([[10, 10]], [-1, -4], "sigmoid"), linear([[10, 10]], [-1, -6], "sigmoid")]
    suite = dxnb.explore(models, rows([0.3]), domain=HUNDREDTHS)
    assert suite.predictions.tolist() == [[[True, True], [True, False]]]
    assert (suite.inputs[0, 0], suite.labels.tolist()) == (np.float32(0.41), [[True, False]])
    assert "'multilabel'" in suite.notes[0]


def test_labels_as_classes_one_hot_or_in_a_dataset():
    model, x, y = splits_at(0.5), rows([0.4], [0.6], [0.7]), np.array([0, 1, 0])
    suite = dxnb.explore(model, x, y, domain=HUNDREDTHS)
    assert suite.outcomes.tolist() == ["found", "found", "already_fails"]
    assert_same_suite(dxnb.explore(model, x, np.eye(2)[y], domain=HUNDREDTHS), suite)
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(2).repeat()
    assert_same_suite(dxnb.explore(model, dataset, domain=HUNDREDTHS, max_batches=2), suite)
    assert dxnb.explore([model, model], x, y, domain=HUNDREDTHS).outcomes[2] == "already_fails"


def test_an_objective_and_an_oracle_of_ones_own():
    def oracle(outputs, labels):
        return outputs[0][:, 1] > 2

    model = splits_at(0.4)
    suite = dxnb.explore(
        model, rows([0.5]), domain=HUNDREDTHS, objective=lambda outputs, _: outputs[0][:, 1], oracle=oracle
    )
    assert suite.inputs == np.float32(0.61)
    assert suite.replay(model, oracle=oracle).all()
    with pytest.raises(dxnb.Error, match="oracle=None"):
        suite.replay(model)


@pytest.mark.parametrize(
    ("model", "seed", "options", "outcome", "advice"),
    [
        (lambda: splits_at(0.9), 0.1, {"constraint": dxnb.Ball(0.1)}, "exhausted", "a larger eps"),
        (lambda: splits_at(0.05), 0.1, {}, "already_fails", "Check the labels"),
        (lambda: linear([[0, 0]], [1, 0]), 0.1, {}, "no_gradient", "no gradient"),
        (lambda: splits_at(2), 1.0, {}, "no_gradient", "left no room"),
    ],
)
def test_with_nothing_found_it_says_why(model, seed, options, outcome, advice, tmp_path):
    suite = dxnb.explore(model := model(), rows([seed]), [0], domain=HUNDREDTHS, steps=5, **options)
    assert suite.outcomes.tolist() == [outcome]
    assert "Nothing was found" in repr(suite)
    assert advice in suite.notes[-1]
    assert (suite.inputs.shape, suite.predictions.shape, suite.replay(model).shape) == ((0, 1), (0, 1), (0,))
    suite.save(tmp_path / "empty.dxnb")
    assert_same_suite(dxnb.load(tmp_path / "empty.dxnb"), suite)
    assert suite.plot()._repr_png_()


def test_models_are_left_alone_unheard_by_monitors_not_traced_again_and_freed(x):
    calls = []
    first = keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: calls.append(1) or x), mlp(0)])
    second = mlp(1)
    before = attributes(first), first.get_weights()
    dxnb.explore([first, second], x, lambda2=1, steps=3)
    assert attributes(first) == before[0]
    np.testing.assert_equal(first.get_weights(), before[1])
    calls.clear()
    with dxnb.monitor(second) as monitor:
        suite = dxnb.explore([first, second], x[:17], lambda2=2, steps=4, constraint="ball")
        second(x[:1])
        assert (monitor.coverage.n_inputs, calls) == (1, [])
    references = weakref.ref(first), weakref.ref(second)
    del first, second, monitor
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    assert suite.complete


def scaled(activation, factor, loss=None):
    """One output whose sign changes at 0.5, and which is between 0 and 1 from there up."""
    inner = linear([[2]], [-1], activation)
    model = keras.Model(inner.inputs[0], inner.outputs[0] * factor)
    model.compile(loss=loss)
    return model


def two_sigmoids():
    x = keras.Input((1,))
    return keras.Model(x, 0.5 * linear([[10]], [-4], "sigmoid")(x) + 0.5 * linear([[10]], [-6], "sigmoid")(x))


@pytest.mark.parametrize(
    "build",
    [
        lambda: scaled(None, 0.9),
        lambda: scaled("tanh", 1.0),
        lambda: scaled("softsign", 1.0, keras.losses.BinaryCrossentropy(from_logits=True)),
        lambda: linear([[10]], [-5], "hard_sigmoid"),
        two_sigmoids,
    ],
    ids=["temperature", "tanh", "by its loss", "hard sigmoid", "ensemble"],
)
def test_one_output_is_not_taken_for_a_probability_or_a_logit_that_it_is_not(build):
    suite = dxnb.explore(model := build(), rows([0.6]), [1], domain=HUNDREDTHS, task="classify")
    assert suite.inputs == np.float32(0.49)
    assert suite.replay(model).all()


def test_the_task_comes_from_the_chosen_head():
    x = keras.Input((1,))
    flags = layers.Concatenate()([linear([[9]], [-bias], "sigmoid")(x) for bias in (3, 6)])
    model = keras.Model(x, {"box": linear([[1, 2]], [0, 0])(x), "flags": flags})
    model.compile(loss={"box": "mse", "flags": None})
    with pytest.raises(dxnb.Error, match="taken to be 'regress'"):
        dxnb.explore(model, rows([0.2]), [[0.2, 0.4]], domain=HUNDREDTHS, output="box")
    suite = dxnb.explore(model, rows([0.2]), [[0, 0]], domain=HUNDREDTHS, output="flags")
    assert suite.predictions.tolist() == [[[True, False]]]


@may_run_eagerly
def test_an_oracle_in_numpy_still_gets_the_logits_of_a_saturated_softmax():
    model = linear([[0, 1e4]], [0, -4e3], "softmax")
    suite = dxnb.explore(model, rows([0.3]), [0], domain=HUNDREDTHS, oracle=lambda z, y: z[0].numpy().argmax(1) != y)
    assert suite.inputs == np.float32(0.41)


def test_a_seed_is_searched_while_the_regressors_agree_and_one_is_right():
    models = [linear([[1]], [0.05]), linear([[2]], [-0.07])]
    assert dxnb.explore(models, rows([0.2]), [0.2], domain=HUNDREDTHS, tolerance=0.1).outcomes == "found"


class AlwaysTraining(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm, self.out = layers.BatchNormalization(), layers.Dense(3)

    def call(self, x):
        return self.out(self.norm(x, training=True))


def test_batch_statistics_are_refused_and_left_as_they_were(x, y):
    model = AlwaysTraining()
    model(x)
    before = model.get_weights()
    with pytest.raises(dxnb.Error, match="depends on the others in its batch"):
        dxnb.explore(model, x, y)
    dxnb.cover(model, x)
    np.testing.assert_equal(model.get_weights(), before)
