"""An output that is NaN or infinite never passes, and a missing input is measured where the model fills it in."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.cli.command import main
from tests.networks import assert_same_hits, classes, layers, mlp, rows

NAMED = r"output of mlp is NaN or infinite for \d+ .*Its weight '.*out/bias' is not finite"


@pytest.fixture
def labels(x):
    return classes([mlp()], x)[:, 0]


def broken():
    model = mlp()
    model.layers[-1].bias.assign([np.nan, 0, 0])
    return model


def test_a_replay_on_a_broken_model_fails(x, labels, tmp_path, capsys):
    suite = dxnb.explore(mlp(), x, labels)
    with pytest.warns(dxnb.Warning, match=NAMED):
        assert suite.replay(broken()).tolist() == [True] * len(suite) != []
    suite.save(tmp_path / "suite.dxnb")
    broken().save(tmp_path / "model.keras")
    assert main(["replay", str(tmp_path / "suite.dxnb"), str(tmp_path / "model.keras")]) == 1
    printed = capsys.readouterr()
    assert f"Still failing: {len(suite)} of {len(suite)}" in printed.out
    assert "NaN or infinite" in printed.err


def test_every_tool_names_a_broken_model(x, labels):
    model = broken()
    for search in (dxnb.explore, dxnb.attack, dxnb.sense):
        suite = search(model, x, labels, steps=2)
        assert set(suite.outcomes) == {"already_fails"}
        assert "NaN or infinite for 40 seeds, before any change" in " ".join(suite.notes)
        assert "gradient that" not in " ".join(suite.notes)
    result = dxnb.robustness(model, x, labels, steps=2)
    assert (result.accuracy, result.robust_accuracy) == (0, 0)
    assert "NaN or infinite for 40 inputs" in " ".join(result.notes)
    for call in (lambda: dxnb.prioritize(model, x), lambda: dxnb.reset_neurons(model, x, x + 1, {"hidden": [0]})):
        with pytest.warns(dxnb.Warning, match=NAMED):
            call()
    for call in (lambda: dxnb.minimize(model, x), lambda: dxnb.prioritize(model, x, by="coverage")):
        with pytest.warns(dxnb.Warning, match="40 of the inputs made some neuron NaN"):
            call()
    with pytest.raises(dxnb.Error, match=NAMED):
        dxnb.find_pollution(model, x, labels)
    with pytest.raises(dxnb.Error, match=r"has NaN or infinity in '.*out/bias'"):
        dxnb.retrain(model, dxnb.attack(mlp(), x[:20], labels[:20]), x[:30], labels[:30], holdout=(x, labels))


def test_an_input_that_makes_the_output_nan_is_a_finding():
    """Class 0 wins wherever the root exists, and the way to class 1 leads below 0."""
    model = keras.Sequential([keras.Input((1,)), layers.Lambda(keras.ops.sqrt), layers.Dense(2, "softmax")], name="m")
    model.set_weights([rows([1, 0]), rows(1, 0)])
    x, options = rows([0.07], [0.9]), {"eps": 0.2, "domain": dxnb.Domain(-1, 1)}
    suite = dxnb.attack(model, x, [0, 0], method="bim", class_names=["a", "b"], **options)
    assert (suite.outcomes.tolist(), suite.predictions.tolist()) == (["found", "exhausted"], [[-1]])
    assert np.isnan(model(suite.inputs)).all()
    assert "NaN or infinite for 1 finding, which counts as a failure" in " ".join(suite.notes)
    assert dxnb.robustness(model, x, [0, 0], clever=0, **options).survives.tolist() == [False, True]


def filling():
    fill = layers.Lambda(lambda x: tf.where(tf.math.is_nan(x), 0.0, x), name="fill")
    model = keras.Sequential([keras.Input((4,)), fill, *mlp().layers])
    model.compile("adam", "sparse_categorical_crossentropy")
    return model


@pytest.fixture
def holed(x):
    x[::3, 1] = x[5, 2] = np.nan
    return x


def test_missing_values_that_the_model_fills_in_are_measured(holed):
    model, filled = filling(), np.nan_to_num(holed)
    profile = dxnb.profile(model, holed)
    np.testing.assert_array_equal(profile.high["hidden"], dxnb.profile(model, filled).high["hidden"])
    expected = dxnb.cover(model, filled, profile=profile)
    assert_same_hits(dxnb.cover(model, holed, profile=profile), expected)
    with dxnb.monitor(model, profile=profile) as monitor:
        model.predict(holed, 64, verbose=0)
    assert_same_hits(monitor.coverage, expected)
    assert monitor.notes == []
    np.testing.assert_array_equal(dxnb.prioritize(model, holed), dxnb.prioritize(model, filled))


@pytest.mark.parametrize(
    "search",
    [
        lambda *given: dxnb.explore(*given, constraint=dxnb.Ball(2.0, 2)),
        lambda *given: dxnb.attack(*given, eps=2.0, norm=2),
        lambda *given: dxnb.attack(*given, method="cw", steps=20),
        lambda *given: dxnb.sense(*given, eps=1.0),
    ],
)
def test_a_search_leaves_missing_values_missing(search, holed):
    model = filling()
    labels = classes([model], holed)[:, 0]
    suite = search(model, holed, labels)
    assert np.isnan(suite.seeds).any(1).sum() > 5
    np.testing.assert_array_equal(np.isnan(suite.inputs), np.isnan(suite.seeds))
    assert (classes([model], suite.inputs)[:, 0] != suite.labels).all()
    assert (suite.distance() > 0).all()


def test_missing_values_that_preprocess_fills_in_are_explained(holed, y):
    model, fill = mlp(), lambda x: tf.where(tf.math.is_nan(x), 0.0, x)
    blamed = dxnb.excite(model, holed, y, eps=0.1, preprocess=fill)
    expected = keras.losses.sparse_categorical_crossentropy(y, model(np.nan_to_num(holed)))
    np.testing.assert_allclose(blamed.loss, expected, rtol=1e-4)


def test_missing_values_that_reach_a_kernel_are_still_refused(holed, y):
    for tool in (dxnb.explore, dxnb.excite, dxnb.robustness, lambda model, x, _: dxnb.prioritize(model, x)):
        with pytest.raises(dxnb.Error, match="x holds nan in input 2"):
            tool(mlp(), holed[1:], y[1:])
