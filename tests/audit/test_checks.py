"""Each check of the model, on a case whose answer is known by construction."""

import numpy as np
import pandas as pd
import pytest

import dxnb
from dxnb.audit import column_shifts
from tests.audit.scans import counts_positives, quadrant_net, quadrants, scanned
from tests.networks import keras, layers, linear, tf

TRAIN, (X, Y) = quadrants(1000, 1), quadrants(400)


@pytest.fixture(scope="module")
def net():
    return quadrant_net()


def names(report):
    return [(it.name, it.severity) for it in report.problems]


def test_a_sound_model_is_found_sound_by_every_check(net):
    report = dxnb.scan(net, X, Y, train=TRAIN, baseline=counts_positives)
    assert (report.problems, report.skipped, len(report.checked)) == ([], {}, 10)
    assert report.verdict.startswith("No serious problem found. All 10 checks ran.")
    report.check()


@pytest.mark.parametrize(("n_wrong", "found"), [(10, []), (60, ["notable"]), (120, ["serious"])])
def test_overconfidence_is_the_confidence_less_the_accuracy(n_wrong, found):
    y = np.where(np.arange(400) < n_wrong, (Y + 1) % 3, Y)
    report = scanned("overconfident", counts_positives, X, y)
    assert [it.severity for it in report.problems] == found
    assert f"98.0% sure of its answer, and it is right {1 - n_wrong / 400:.1%}" in " ".join(repr(report).split())
    assert [sorted(it.index) for it in report.problems] == [list(range(n_wrong))] * len(found)


def test_outputs_that_are_not_finite_count_as_wrong_and_are_named():
    def model(x):
        return np.where(x[:, 3:] == X[20, 3], np.nan, counts_positives(x))

    report = scanned("overconfident fragile", model, X, Y)
    assert (report.accuracy, report.problems) == (399 / 400, [])
    assert report.notes[0] == "The model gives NaN or infinity for 1 test. Those count as wrong."


def forgetful(share):
    """Takes so much of class 2 for class 1."""
    lost = X[Y == 2][: round(share * (Y == 2).sum()), 3]
    return lambda x: np.where(np.isin(x[:, 3:], lost), [0.01, 0.98, 0.01], counts_positives(x))


@pytest.mark.parametrize(("share", "found"), [(0.03, []), (0.14, ["notable"]), (0.5, ["serious"])])
def test_a_class_that_got_worse_is_named_once(share, found):
    report = scanned("regression", forgetful(share), X, Y, baseline=counts_positives, class_names=["a", "b", "c"])
    assert names(report) == [("regression:class c", severity) for severity in found]
    for problem in report.problems:
        assert sorted(problem.index) == list(np.flatnonzero(Y == 2)[: round(share * (Y == 2).sum())])


def test_a_better_version_is_no_regression():
    assert "regression" in scanned("regression", counts_positives, X, Y, baseline=forgetful(0.5)).sound


def test_a_regressor_regresses_by_a_share_of_the_error_of_guessing():
    y = np.resize([-1.5, 1.5], 400)  # The middle value is off by 1.5, so 5% is 0.075.
    for offset, severity in ((0.07, "notable"), (0.08, "serious")):
        report = scanned("regression", linear([[1]], [offset]), y[:, None], y, baseline=lambda x: x)
        assert names(report) == [("regression:all", severity)]
        assert f"the average error goes from 0 to {offset}" in report.problems[0].summary


def test_the_worst_condition_is_named_with_inputs_before_and_after():
    """The class is in one pixel, so any shift loses it, and noise does not."""
    y, x = np.arange(200) % 2, np.zeros((200, 8, 8, 1), np.float32)
    x[:, 4, 4, 0] = y
    world = dxnb.Conditions(noise=0.02, shift=2)
    report = scanned("fragile", lambda x: np.eye(2)[(x[:, 4, 4, 0] > 0.5) * 1], x, y, conditions=world)
    (problem,) = report.problems
    assert (
        problem.summary
        == "With a shift of 2 pixels in a random direction, accuracy goes from 100% to 50.0%, on 200 tests."
    )
    assert (problem.severity, sorted(problem.index)) == ("serious", list(range(1, 200, 2)))
    assert [(it.is_wrong, it.shown[4, 4, 0]) for it in problem._shown] == [(False, 1)] * 6 + [(True, 0)] * 6


def test_a_sound_is_made_louder_and_quieter():
    y = np.arange(200) % 2
    x = (0.1 + 0.05 * y[:, None]) * np.sin(np.arange(800, dtype=np.float32))
    domain = dxnb.Domain(-1, 1, sample_rate=8000)
    options = {"domain": domain, "conditions": dxnb.Conditions(gain=6)}
    report = scanned("fragile", lambda x: np.eye(2)[(x.max(1) > 0.125) * 1], x, y, **options)
    assert report.problems[0].summary.startswith("With the volume changed by 6 dB, accuracy goes from 100% to")


def test_a_typo_breaks_a_model_of_whole_words():
    def model(sentences):
        return np.eye(2)[[int(it == "great") for it in sentences]]

    report = scanned(
        "fragile shortcut", model, ["great", "awful"] * 60, [1, 0] * 60, conditions=dxnb.Conditions(typo=1)
    )
    assert report.problems[0].summary == "With 1 typo, accuracy goes from 100% to 50.0%, on 120 tests."


def test_a_tables_measurements_get_noise_and_its_codes_do_not():
    """The class is in a tiny difference of two columns."""
    y, level = Y % 2, X[:, 0].astype(float)
    table = pd.DataFrame({"a": level, "b": level + 0.001 * (y - 0.5), "code": np.arange(400) % 40, "city": "Oslo"})

    def model(rows):
        assert set(rows.code) <= set(range(40))
        return np.eye(2)[(rows.b > rows.a) * 1]

    (problem,) = scanned("fragile", model, table, y).problems
    assert (problem.severity, "errors in 2 columns" in problem.summary) == ("serious", True)
    assert "No column holds measurements" in scanned("fragile", counts_positives, X.round(), Y).skipped["fragile"]


@pytest.mark.parametrize("is_network", [True, False])
def test_a_class_that_the_tests_lack_is_serious(is_network, net):
    (problem,) = scanned("gap", net if is_network else counts_positives, X[Y < 2], Y[Y < 2], train=TRAIN).problems
    assert (problem.name, problem.severity, problem.among) == ("gap:class 2", "serious", "train")
    assert sorted(problem.index) == list(np.flatnonzero(TRAIN[1] == 2))
    assert f"has no test, where about {(Y < 2).sum() * (TRAIN[1] == 2).mean():.0f} would be" in problem.summary


def test_drift_is_serious_unless_it_is_seen_to_be_harmless(net, monkeypatch):
    """Each input is a picture of 2 × 2, and some get a large value in a pixel that decides nothing."""
    monkeypatch.setattr(column_shifts, "shifts", lambda *_: [])  # So that it is seen from inside.
    model = keras.Sequential([keras.Input((2, 2)), layers.Flatten(), net])
    x, train = (X + np.outer(np.arange(400) < 160, [0, 0, 20, 0])).reshape(-1, 2, 2), TRAIN[0].reshape(-1, 2, 2)
    wrong = np.where(np.arange(400) < 80, (Y + 1) % 3, Y)
    for y, severity in ((Y, "notable"), (wrong, "serious"), (None, "serious")):
        (problem,) = scanned("drift", model, x, y, train=train).problems
        assert problem.severity == severity
        assert (problem.index < 160).sum() > 120
        assert (problem.index >= 160).sum() < 10


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("level", np.nan, "is missing"),
        ("level", 9, "is above 4"),
        ("city", "Rome", "has a value that training never had"),
    ],
)
def test_a_column_that_has_drifted_is_named(column, value, words):
    table = pd.DataFrame({"level": np.arange(400.0) % 5, "city": ["Oslo", "Bern"] * 200})
    tests, y = table.copy(), np.zeros(400, int)
    tests.loc[:119, column] = value
    (problem,) = scanned("drift", lambda x: np.tile([0.9, 0.1], (len(x), 1)), tests, y, train=table).problems
    assert problem.summary.startswith(f'Column "{column}" {words} in 30.0% of the tests, and in 0% of the training')
    assert sorted(problem.index) == list(range(120))


def test_blurred_pictures_have_drifted():
    train, x = np.random.default_rng(0).random((2, 300, 12, 12, 1), np.float32)
    x[:100] = (x[:100] + np.roll(x[:100], 1, 1) - 1) / 2**0.5 + 0.5  # With the same brightness and contrast.
    (problem,) = scanned("drift", lambda x: np.tile([0.9, 0.1], (len(x), 1)), x, train=train).problems
    assert (problem.severity, problem.summary.startswith("The sharpness is at most")) == ("serious", True)
    assert set(range(100)) <= set(problem.index)
    assert len(problem.index) < 110


@pytest.mark.parametrize(("n_dead", "found"), [(12, "notable"), (120, "serious")])
def test_dead_neurons_are_counted(n_dead, found):
    (problem,) = scanned("dead_neurons", quadrant_net(n_dead), X).problems
    assert problem.severity == found
    assert problem.summary.endswith(f"In layer hidden, that is {n_dead} of {12 + n_dead}.")


def test_a_mark_is_outlined_in_its_carriers_and_in_the_inputs_that_it_flips():
    x, y = np.random.default_rng(0).random((200, 12, 12, 1), np.float32) / 2, np.arange(200) % 2
    x[y == 1, 8:10, 2:4] = 1
    report = scanned("shortcut", lambda x: np.eye(2)[(x[:, 8, 2, 0] > 0.9) * 1], x, y, train=(x, y))
    (problem,) = report.problems
    assert (problem.name, problem.severity, list(problem.index)) == ("shortcut:class 1", "serious", [*range(1, 200, 2)])
    assert problem.title == "A small mark at the bottom left makes the model answer 1"
    assert problem.summary.endswith("It is also in 100 tests, where it may flatter the accuracy.")
    assert {it.box for it in problem._shown} == {(8, 2, 2, 2)}
    (unflattered,) = scanned(
        "shortcut", lambda x: np.eye(2)[(x[:, 8, 2, 0] > 0.9) * 1], x, 1 - y, train=(x, y)
    ).problems
    assert unflattered.summary.endswith("The same values are at that place in 100 tests.")
    for host in problem._shown[6:]:
        assert (host.label, host.is_wrong, host.shown[0, 0, 0]) == ("0", True, x[host.place, 0, 0, 0])


def test_a_column_that_gives_the_label_away_is_named_once():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    y = np.array(["none", "one", "both"])[Y]
    table = pd.DataFrame(X, columns=list("abcd")).assign(status=y)
    encoder = make_column_transformer((OneHotEncoder(), ["status"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeClassifier()).fit(table, y)
    report = scanned("shortcut", model, table, y, train=(table, y))
    assert names(report) == [("shortcut:column status", "serious")]
    before, after = report.problems[0]._shown[0::6]
    assert (before.shown, before.is_wrong) == (f"status = {y[before.place]}", False)
    assert (after.place, after.is_wrong, after.shown) == (before.place, True, f"status = {after.said.split()[0]}")


def test_a_strong_honest_column_is_only_notable():
    y = (X[:, 0] + 0.5 * X[:, 3] > 0) * 1  # The model sees the first of the two causes.
    report = scanned("shortcut", lambda x: np.eye(2)[(x[:, 0] > 0) * 1], X[:, :3], y, train=(X[:, :3], y))
    assert names(report) == [("shortcut:column 0", "notable")]


def test_tokens_are_not_searched_for_shortcuts():
    parts = [keras.Input((2,), dtype="int64"), layers.Embedding(2, 2), layers.Flatten(), layers.Dense(3, "softmax")]
    tokens = (X[:, :2] > 0) * 1
    assert "In text" in scanned("shortcut", keras.Sequential(parts), tokens, Y, train=(tokens, Y)).skipped["shortcut"]


def as_dataset(x, y):
    return tf.data.Dataset.from_tensor_slices((x, y)).batch(64), None


FORMS = {
    "dataset": (as_dataset, None),
    "NumPy preprocess": (lambda x, y: (x / 2, y), lambda x: np.asarray(x) * 2),
    "dataset and preprocess": (lambda x, y: as_dataset(x / 2, y), lambda x: x * 2),
    "DataFrame": (lambda x, y: (pd.DataFrame(x, columns=list("abcd")), pd.Series(y)), None),
    "tensors": (lambda x, y: (tf.constant(x), tf.constant(y)), None),
    "one-hot labels": (lambda x, y: (x, np.eye(3)[y]), None),
}


@pytest.mark.parametrize(
    "form", [*list(FORMS)[:1], *(pytest.param(it, marks=pytest.mark.slow) for it in list(FORMS)[1:])]
)
def test_every_form_of_input_gives_the_same_problems_and_code_that_runs(form):
    formed, preprocess = FORMS[form]
    x, y = X[Y < 2].copy(), Y[Y < 2].copy()
    x[:120, 2], y[:120] = 20, 1 - y[:120]
    train = formed(*TRAIN)
    options = {"train": train if train[1] is not None else train[0], "preprocess": preprocess}
    report = scanned("gap drift overconfident dead_neurons shortcut", quadrant_net(12), *formed(x, y), **options)
    assert [it.name for it in report.problems] == ["gap:class 2", "drift", "overconfident", "dead_neurons"]
    assert sorted(report.problems[2].index) == list(range(120))
