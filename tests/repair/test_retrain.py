"""A first feature that tells the class, and a second that does too but is far too small to rely on."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow import training
from dxnb.backends.tensorflow.runtime import keras
from dxnb.model import tasks
from dxnb.repair import fresh_search, retrain
from tests.networks import layers, linear, rows, splits_at

DOMAIN, LOSS = dxnb.Domain(-2, 2), "sparse_categorical_crossentropy"


def examples(count, seed):
    y = np.arange(count) % 2
    noise = np.random.default_rng(seed).uniform(-0.01, 0.01, (count, 2))
    return (np.outer(2 * y - 1, [1, 0.05]) + noise).astype(np.float32), y


TRAIN, TEST = examples(256, 0), examples(40, 1)


@pytest.fixture(scope="module")
def brittle():
    model = linear([[0, 0], [0, 100]], [0, 0], "softmax", name="brittle")
    model.compile(keras.optimizers.SGD(1.0), LOSS, metrics=["accuracy"])
    return model


@pytest.fixture(scope="module")
def suite(brittle):
    return dxnb.explore(brittle, *(part[:20] for part in TRAIN), constraint=dxnb.Ball(0.1), domain=DOMAIN, shrink=False)


def test_findings_mend_what_the_control_does_not(brittle, suite, tmp_path):
    weights = brittle.get_weights()
    holdout = [np.concatenate([test, train[:3]]) for test, train in zip(TEST, TRAIN, strict=True)]
    better, report = dxnb.retrain(brittle, suite, *TRAIN, holdout=holdout, rounds=2, epochs=20)
    assert (report.before, report.control, report.after) == ((1, 0, 1), (1, 0, 1), (1, 1, 0))
    assert (report.settings["n_inputs"], report.n_findings[0]) == (40, 20)
    assert report.notes == ["The scores leave out 3 held-out inputs found in x_train or the suite."]
    assert not suite.replay(better).any()
    assert better.evaluate(*TEST, verbose=0)[1] == 1
    assert (int(better.optimizer.iterations), float(better.optimizer.learning_rate)) == (160, 1)
    np.testing.assert_equal(brittle.get_weights(), weights)
    assert int(brittle.optimizer.iterations) == 0
    report.save(tmp_path / "report.dxnb")
    assert repr(dxnb.load(tmp_path / "report.dxnb")) == repr(report)


def test_the_control_trains_as_long_from_the_same_start_and_an_interrupt_keeps_the_copy(brittle, suite, monkeypatch):
    calls, train = [], training.train

    def spied(model, batches, n_batches, label):
        calls.append((model.get_weights(), tuple(map(np.asarray, first := next(batches))), n_batches))
        if "control" in label:
            raise KeyboardInterrupt
        return train(model, [first] * n_batches, n_batches, label)

    monkeypatch.setattr(training, "train", spied)
    one_hot = TRAIN[0], np.eye(2)[TRAIN[1]]
    with pytest.raises(dxnb.Interrupted, match="1 round") as interrupt:
        dxnb.retrain(brittle, suite, *one_hot, holdout=TEST, share=0.25, loss="categorical_crossentropy")
    (start, (x, y, _), count), (control_start, (control_x, *_), control_count) = calls
    np.testing.assert_equal((start, x[16:], count), (control_start, control_x[16:], control_count))
    assert np.isin(x[:, 1], suite.inputs[:, 1]).tolist() == [True] * 16 + [False] * 48
    np.testing.assert_array_equal(y.argmax(1), x[:, 0] > 0)
    copy, report = interrupt.value.partial
    assert (report.complete, report.control) == (False, None)
    assert not np.array_equal(copy.get_weights()[0], start[0])


def test_a_vote_is_taken_on_the_finding():
    models = [splits_at(0.4), splits_at(0.45), splits_at(0.7)]
    suite = dxnb.explore(models, rows([0.3], [0.8]), domain=dxnb.Domain(0, 1), step_size=0.2, shrink=False)
    assert suite.labels.tolist() == [0, 1]
    assert retrain._votes(suite, tasks.Classify(2)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (dxnb.explore, {"constraint": dxnb.Features(increase=[1]), "steps": 7, "lambda1": 2, "shrink": False}),
        (dxnb.attack, {"eps": 0.2, "norm": 2, "steps": 3, "step_size": 0.04}),
        (dxnb.attack, {"method": "fgsm", "eps": 0.1}),
        (dxnb.sense, {"eps": 0.1, "steps": 3, "threshold": 0.25}),
    ],
)
def test_the_fresh_search_is_the_suites_own(brittle, function, options, tmp_path):
    function(brittle, *TEST, domain=DOMAIN, **options).save(tmp_path / "suite.dxnb")
    again = fresh_search.like(suite := dxnb.load(tmp_path / "suite.dxnb"), domain=DOMAIN)(brittle, *TEST)
    assert len(suite)
    np.testing.assert_allclose(again.inputs, suite.inputs, atol=1e-6)
    assert again.settings["steps"] == suite.settings["steps"]


class Stubborn(keras.Model):
    def __init__(self, make):
        super().__init__()
        self.frozen, self.out = layers.Dense(2, trainable=False), make()

    def call(self, x):
        return self.out(x + 0 * self.frozen(x))

    def get_config(self):
        raise NotImplementedError("no config")


def test_a_regressor_that_keras_cannot_copy_and_was_never_compiled():
    def build():
        return Stubborn(lambda: layers.Dense(1))

    (model := build())(TEST[0])
    model.out.set_weights([rows([0], [20]), rows(0)])
    train, test = ((x * 10, 2.0 * y - 1) for x, y in (TRAIN, TEST))
    options = {"preprocess": lambda x: x / 10}
    suite = dxnb.attack(model, *train, eps=1, tolerance=0.5, domain=dxnb.Domain(-20, 20), **options)
    for more, message in [
        ({}, "preprocess=None"),
        (options, "Keras cannot copy.*build="),
        ({"build": lambda: model, **options}, "shares layers"),
        ({"build": build, **options}, "never compiled"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.retrain(model, suite, *train, holdout=test, **more)
    options |= {"build": build, "optimizer": keras.optimizers.Adam(0.5), "loss": "mse"}
    better, report = dxnb.retrain(model, suite, *train, holdout=test, epochs=40, **options)
    assert (report.before.robust_accuracy, report.after.robust_accuracy) == (0, 1)
    np.testing.assert_equal(better.frozen.get_weights(), model.frozen.get_weights())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": None}, "holdout=None is no pair"),
        ({"holdout": [part[:20] for part in TRAIN]}, "only the suite's seeds"),
        ({"holdout": (TEST[0] * 255, TEST[1])}, r"holdout\[0\] lies mostly outside"),
        ({"y_train": TRAIN[1][:5]}, "y_train=.* does not match the 256 inputs"),
        ({"y_train": TRAIN[1] + 1}, "y_train holds 2 for input 1"),
        ({"x_train": TRAIN[0][:, :1]}, r"x_train holds inputs of shape \(1,\)"),
        ({"labels": "vote"}, "needs three models"),
        ({"share": 1}, "no room"),
        ({"suite": [1]}, "not a Suite"),
        ({"search": lambda *_: 3}, "search= returned 3"),
        ({"loss": "categorical_crossentropy"}, "Training the copy failed"),
    ],
)
def test_refusals(brittle, suite, options, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.retrain(brittle, **{"suite": suite, "x_train": TRAIN[0], "y_train": TRAIN[1], "holdout": TEST, **options})
