"""`dxnb.compare`. Most models here read their answers from a table, so that every figure can be worked by hand."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.cli.command import main
from dxnb.evaluate import paired_tests
from tests.exported import to_tflite

Y = np.arange(400) % 4
X = np.arange(400)[:, None]


def wrong_on(places, labels=Y):
    said = labels.copy()
    said[places] = (said[places] + 1) % (labels.max() + 1)
    return answering(np.eye(labels.max() + 1)[said])


def answering(outputs):
    return lambda x: outputs[x[:, 0]]


def test_the_figures_of_a_case_worked_by_hand():
    diff = dxnb.compare(wrong_on([0, 1, 2]), wrong_on([2, *range(10, 20)]), X, Y, batch_size=7)
    assert diff.worse.tolist() == list(range(10, 20))
    assert diff.better.tolist() == [0, 1]
    assert diff.disagreements.tolist() == [0, 1, *range(10, 20)]
    assert diff.p_value == pytest.approx(2 * (1 + 12 + 66) / 2**12)
    assert diff.regressed is True
    assert diff.overall[1:6] == (400, 397 / 400, 389 / 400, 10, 2)
    assert [each[1:6] for each in diff.classes[:2]] == [(100, 0.99, 0.98, 2, 1)] * 2
    assert repr(diff).startswith("The new version is worse: its accuracy goes from 99.3% to 97.3%.")


def test_a_lost_class_is_a_regression_at_the_same_accuracy():
    lost, gained = np.flatnonzero(Y == 2)[:30], np.flatnonzero(Y != 2)[:30]
    diff = dxnb.compare(wrong_on(gained), wrong_on(lost), X, Y, class_names=["a", "b", "$c$", "d"])
    assert (diff.p_value, diff.regressed) == (1, True)
    assert [each.regressed for each in diff.classes] == [False, False, True, False]
    assert "worse on class $c$: there its accuracy goes from 100% to 70.0%" in repr(diff)


def test_a_better_version_and_the_same_one_have_not_regressed():
    better = dxnb.compare(wrong_on(range(40)), wrong_on([]), X, Y)
    assert (better.regressed, better.p_value < 1e-9) == (False, True)
    assert repr(better).startswith("The new version is better")
    same = dxnb.compare(wrong_on([3]), wrong_on([3]), X, Y)
    assert (same.regressed, same.p_value, len(same.worse)) == (False, 1, 0)


@pytest.mark.parametrize("sizes", [(6, 6, 6), (7, 9, 12), (20, 20), (8, 8, 8, 8), (1, 2, 25), (40,)])
def test_the_exact_rate_of_false_alarms_is_at_most_five_percent(sizes):
    """Over every way that the differing inputs of each class can fall."""
    sizes = np.array(sizes)
    worse = np.array(list(itertools.product(*(range(size + 1) for size in sizes))))
    chances = stats.binom.pmf(worse, sizes, 0.5).prod(1)

    def alarms(n_worse, n_differing, bar):
        return (2 * n_worse > n_differing) & (paired_tests.mcnemar(n_worse, n_differing - n_worse) <= bar)

    whole = alarms(worse.sum(1), sizes.sum(), paired_tests.ALPHA)
    assert 0.01 < chances[whole | alarms(worse, sizes, paired_tests.bar_for_each(sizes)).any(1)].sum() <= 0.05


def test_classes_share_the_rate_unless_they_cannot_reach_it():
    """Six losses of six have p = 1/32: enough alone, but not as one of four classes that changed as much."""
    lost, gained = np.flatnonzero(Y == 0)[:6], np.flatnonzero(Y != 0)
    assert dxnb.compare(wrong_on(gained[:6]), wrong_on(lost), X, Y).regressed
    assert not dxnb.compare(wrong_on(gained[:30]), wrong_on(lost), X, Y).regressed


def test_without_labels_there_are_only_disagreements():
    diff = dxnb.compare(wrong_on([5, 6]), wrong_on([6, 7]), X)
    assert diff.disagreements.tolist() == [5, 7]
    assert (diff.p_value, diff.regressed, len(diff.worse), diff.overall) == (None, False, 0, None)
    assert repr(diff).startswith("The versions disagree on 2 of 400 inputs")


def test_regressors_are_compared_by_their_errors():
    generator = np.random.default_rng(0)
    y = generator.normal(size=400)
    old, new = y + generator.normal(0, 0.1, (2, 400))
    new[:20] += 2
    diff = dxnb.compare(answering(old), answering(new), X, y)
    np.testing.assert_allclose(diff.errors, np.abs([old - y, new - y]), atol=1e-6)
    assert diff.regressed
    assert set(range(20)) <= set(diff.worse)
    assert diff.overall.new == pytest.approx(np.abs(new - y).mean())
    assert dxnb.compare(answering(old), answering(new), X, y, tolerance=1).worse.tolist() == list(range(20))
    assert dxnb.compare(answering(old), answering(new), X, tolerance=1).disagreements.tolist() == list(range(20))
    rounded = dxnb.compare(answering(old), answering(old * (1 + 2e-7)), X, y)
    assert (rounded.regressed, len(rounded.worse), len(rounded.disagreements)) == (False, 0, 0)


def test_the_randomisation_test_agrees_with_scipy():
    differences = np.random.default_rng(0).normal(0.5, 1, 12)
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert paired_tests.sign_flip(differences, 0) == pytest.approx(exact, abs=0.005)


def test_each_of_several_labels_is_a_class():
    flags = np.random.default_rng(0).random((400, 3)) < 0.5
    new = flags.copy()
    new[:15, 1] ^= True
    diff = dxnb.compare(answering(0.1 + 0.8 * flags), answering(0.1 + 0.8 * new), X, flags)
    assert diff.worse.tolist() == list(range(15))
    assert [each.n_worse for each in diff.classes] == [0, 15, 0]


@pytest.mark.parametrize("labels", [Y, np.linspace(0.1, 9, 400)])
def test_an_output_that_is_not_finite_is_worse(labels, tmp_path):
    good = np.eye(4)[Y] if labels is Y else labels
    broken = good.copy()
    broken[20:40] = np.nan
    diff = dxnb.compare(answering(good), answering(broken), X, labels)
    assert (diff.worse.tolist(), diff.regressed) == (list(range(20, 40)), True)
    diff.save(tmp_path / "diff.dxnb")
    assert "new is NaN or infinite for 20 inputs" in repr(dxnb.load(tmp_path / "diff.dxnb"))


def test_pipelines_get_the_table_as_it_is_and_keep_their_own_labels():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"city": generator.choice(["Oslo", "Lima", None], 200), "age": generator.integers(18, 80, 200)}
    )
    labels = np.where((frame.city == "Oslo") ^ (frame.age > 50), "yes", "no")
    old, new = (
        make_pipeline(make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough"), last).fit(
            frame, labels
        )
        for last in (DecisionTreeClassifier(), LogisticRegression())
    )
    diff = dxnb.compare(old.predict_proba, new.predict_proba, frame, labels)
    assert diff.worse.tolist() == np.flatnonzero(new.predict(frame) != labels).tolist()
    assert [each.name for each in diff.classes] == ["no", "yes"]
    assert diff._data.examples[0].shown.startswith("city = ")
    binary = dxnb.compare(*(lambda x, it=it: it.predict_proba(x)[:, 1] for it in (old, new)), frame, labels == "yes")
    assert binary.worse.tolist() == diff.worse.tolist()


def test_each_version_has_its_own_preprocess(lenet, digits):
    pixels, y = np.round(digits.x_test[:100] * 255).astype(np.uint8), digits.y_test[:100]
    centred = keras.Sequential([keras.Input((784,)), keras.layers.Reshape((28, 28, 1))])
    centred.add(keras.layers.Rescaling(1 / 255, 128 / 255))
    centred.add(lenet)
    functions = {"old": lambda x: x.astype("float32") / 255, "new": lambda x: tf.reshape(x - 128, (-1, 784))}
    diff = dxnb.compare(lenet, centred, pixels, y, preprocess=functions)
    assert len(diff.disagreements) == 0
    assert diff.overall.new > 0.9


def test_a_version_that_is_worse_only_under_a_condition(lenet, digits, tmp_path):
    x, y = digits.x_test[:120], digits.y_test[:120]

    def fragile(batch):
        return np.where(batch.max((1, 2)) > 0.9, lenet.predict(batch, verbose=0), np.eye(10)[0])

    world = dxnb.Conditions(blur=2, contrast=0.01)
    assert not dxnb.compare(lenet, fragile, x, y).regressed
    diff = dxnb.compare(lenet, fragile, tf.data.Dataset.from_tensor_slices((x, y)).batch(50), conditions=world)
    assert [each.regressed for each in map(diff.conditions.get, ["blur", "contrast"])] == [True, False]
    blurred = ndimage.gaussian_filter(x, (0, 2, 2, 0))
    assert diff.conditions["blur"].old == pytest.approx(
        (lenet.predict(blurred, verbose=0).argmax(1) == y).mean(), abs=0.02
    )
    assert repr(diff).startswith("The new version is worse under blur=2")
    diff.save(tmp_path / "diff.dxnb")
    again = dxnb.load(tmp_path / "diff.dxnb")
    assert (repr(again), again.conditions, again.classes) == (repr(diff), diff.conditions, diff.classes)
    assert again.plot()._repr_png_() == diff.plot()._repr_png_()


def test_an_interrupt_keeps_the_inputs_so_far():
    def stopping(x):
        if x[0, 0] == 100:
            raise KeyboardInterrupt
        return wrong_on([7, 300])(x)

    with pytest.raises(dxnb.Interrupted) as stopped:
        dxnb.compare(wrong_on([]), stopping, X, Y, batch_size=50)
    partial = stopped.value.partial
    assert (partial.n_inputs, partial.worse.tolist(), partial.complete) == (100, [7], False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[:9]}, "does not match the 400 inputs"),
        ({"x": iter([X[:100]])}, "400 labels, and x 100 inputs"),
        ({"new": answering(np.eye(5)[Y])}, "outputs of different sizes: 'old' 4, 'new' 5"),
        ({"new": answering(Y)}, "returns a whole number for each input"),
        ({"new": X}, "is not a Keras model"),
        ({"conditions": {"blur": 1}}, "is no Conditions"),
        ({"preprocess": {"neu": abs}}, "Did you mean 'new'"),
        ({"y": np.array(["a", "b"])[Y % 2]}, "names 2 classes, and there are 4 outputs"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.compare(**{"old": wrong_on([]), "new": wrong_on([]), "x": X, "y": Y, **arguments})


def test_the_command_fails_on_a_badly_quantised_file(lenet, digits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lenet.save("model.keras")
    np.savez("test.npz", x=digits.x_test[:200], y=digits.y_test[:200])
    (tmp_path / "bad.tflite").write_bytes(to_tflite(lenet, digits.x_train[:20] / 200))
    (tmp_path / "served.py").write_text(
        "import keras\nmodel = keras.saving.load_model('model.keras', compile=False)\ndef predict(x): return model(x)"
    )
    assert main(["compare", "model.keras", "bad.tflite", "test.npz", "--labels", "y", "--json", "-o", "out.dxnb"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed["regressed"] is True
    assert printed["worse"] == dxnb.load("out.dxnb").worse.tolist()
    assert main(["report", "out.dxnb", "-o", "report.html"]) == 0
    conditions = ["--conditions", "Conditions(blur=1)"]
    assert main(["compare", "model.keras", "served.py:predict", "test.npz", "--labels", "y", *conditions]) == 0
    assert "blur=1" in capsys.readouterr().out
