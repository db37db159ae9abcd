import numpy as np
import pytest

import dxnb
from tests.audit.one_check import only
from tests.networks import linear

GENERATOR = np.random.default_rng(0)
TRUE = np.arange(1500) % 3
X = (4 * np.eye(3)[TRUE] + GENERATOR.normal(size=(1500, 3))).astype(np.float32)
IN_BLOCK = (TRUE == 2) & (np.arange(1500) % 10 < 3)
FLIPPED = np.where(IN_BLOCK, 0, TRUE)


def knowing(x):
    exponentials = np.exp(4 * x)
    return exponentials / exponentials.sum(1, keepdims=True)


def scanned(model, x, y_train, y_test, **options):
    return only("wrong_labels", model, x[1000:], y_test[1000:], train=(x[:1000], y_train[:1000]), **options)


def test_a_block_is_serious_and_its_code_runs():
    model = linear(4 * np.eye(3), np.zeros(3), "softmax")
    (found,) = scanned(model, X, FLIPPED, TRUE, class_names=["ant", "bee", "fly"]).problems
    assert (found.name, found.severity, found.among) == ("wrong_labels:fly as ant", "serious", "train")
    assert len(set(found.index) ^ set(np.flatnonzero(IN_BLOCK[:1000]))) <= 5
    ranked = eval(found.code, {"dxnb": dxnb, "model": model, "x_train": X[:1000], "y_train": FLIPPED[:1000]})
    assert sorted(ranked.suspects) == sorted(found.index)


def test_what_the_tests_show_too_may_be_chance_in_a_table_and_not_in_text():
    (found,) = scanned(knowing, X, FLIPPED, FLIPPED).problems
    assert (found.severity, "They may be right" in found.advice) == ("notable", True)
    texts = [f"review {at}" for at in range(1500)]
    (found,) = scanned(lambda x: knowing(X[[int(it.split()[1]) for it in x]]), texts, FLIPPED, FLIPPED).problems
    assert found.severity == "serious"


@pytest.mark.parametrize(("every", "severity"), [(17, "serious"), (71, "notable")])
def test_scattered_labels(every, severity):
    wrong = np.arange(0, 1000, every)
    labels = TRUE.copy()
    labels[wrong] = (labels[wrong] + 1 + np.arange(len(wrong)) % 2) % 3
    (found,) = scanned(knowing, X, labels, TRUE).problems
    assert (found.name, found.severity) == ("wrong_labels", severity)
    assert len(set(found.index) ^ set(wrong)) <= 4


def test_the_tests_give_away_a_block_that_a_weak_model_cannot():
    generator, true = np.random.default_rng(0), np.arange(6000) % 3
    x = 1.5 * np.eye(3)[true] + generator.normal(size=(6000, 3))
    labels = np.where((true == 2) & (generator.random(6000) < 0.45), 0, true)

    def problems(y_train, is_test):
        model = lambda x: 0.9 * knowing(x / 3) @ [[1, 0, 0], [0, 1, 0], [0.2, 0, 0.8]] + 0.1 / 3  # noqa: E731
        return only("wrong_labels", model, x[is_test], true[is_test], train=(x[:4000], y_train[:4000])).problems

    (found,) = problems(labels, np.arange(6000) >= 4000)
    assert (found.name, found.severity, "Fisher" in found.details[0]) == ("wrong_labels:2 as 0", "serious", True)
    assert (labels != true)[found.index].mean() > 0.65
    assert not problems(true, (np.arange(6000) >= 4000) & (true != 0))  # Tests that lack a class prove nothing.


def test_a_regressor():
    y = X[:, 0] + np.random.default_rng(1).normal(0, 0.05, 1500)
    assert not scanned(lambda x: x[:, :1], X, y, y).problems
    (found,) = scanned(lambda x: x[:, :1], X, np.concatenate([y[1:101], y[100:]]), y).problems
    assert (found.severity, (found.index < 100).mean() > 0.95, len(found.index) > 85) == ("serious", True, True)


def test_it_says_what_it_cannot_tell():
    assert "by heart" in scanned(knowing, X, X.argmax(1), TRUE).sound["wrong_labels"]
    few = dxnb.scan(knowing, X[:9], TRUE[:9], train=(X[9:50], TRUE[9:50]), skip="fragile")
    assert "100 training inputs or more" in few.skipped["wrong_labels"]
