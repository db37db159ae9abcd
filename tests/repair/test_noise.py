"""On classes that overlap by a known amount, so that the true odds of each label can be worked out."""

import numpy as np
import pytest
from scipy import optimize, special

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.model import tasks
from dxnb.repair.noise import evidence, scattered
from tests.networks import linear

N = 4000


def overlapping(apart, width=5, seed=0, shares=None):
    """Each class is a unit normal about its own axis. The true logits, and the true classes."""
    generator = np.random.default_rng(seed)
    true = generator.choice(width, N, p=shares)
    logits = apart * (apart * np.eye(width)[true] + generator.normal(size=(N, width)))
    return logits + (0 if shares is None else np.log(shares)), true


def changed(true, share, width=5):
    generator = np.random.default_rng(1)
    return (true + (generator.random(N) < share) * generator.integers(1, width, N)) % width


def weighed(logits, labels):
    return evidence.weighed(tasks.Classify(logits.shape[1]), logits, labels)


@pytest.mark.parametrize("sharpness", [0.3, 1, 5])
@pytest.mark.parametrize(("apart", "width", "shares"), [(2, 5, None), (1, 5, None), (1, 2, (0.8, 0.2))])
def test_a_weak_models_own_mistakes_are_no_suspects(apart, width, shares, sharpness):
    logits, true = overlapping(apart, width, shares=shares)
    found = weighed(sharpness * logits, true)
    assert (logits.argmax(1) != true).mean() > 0.1
    assert ((found.log_odds > 0).sum(), found.blocks) == (0, [])
    assert "its own mistakes are enough" in found.trust(found.log_odds > 0)


@pytest.mark.parametrize("sharpness", [0.5, 3])
def test_the_chances_are_bayes_however_sure_the_model_is(sharpness):
    logits, true = overlapping(2.5)
    labels = changed(true, 0.08)
    own = special.softmax(logits, 1)[np.arange(N), labels]
    expected = 0.02 * (1 - own) / (0.02 * (1 - own) + 0.92 * own)
    found = weighed(sharpness * logits, labels)
    np.testing.assert_allclose(found.chances, expected, atol=0.12)
    is_suspect = found.log_odds > 0
    assert found.chances[is_suspect].mean() == pytest.approx((labels != true)[is_suspect].mean(), abs=0.05)


def test_the_fits_gradient():
    logits, true = overlapping(1)
    parts = [lambda at, part=part: scattered._loss(at, logits[:50], true[:50])[part] for part in (0, 1)]
    assert optimize.check_grad(*parts, np.array([-2, 0.3, 0.1, -0.2, 0, 0.4, 1])) < 1e-5


@pytest.mark.parametrize(("has_learnt_it", "bias"), [(True, 0), (True, 1.5), (False, 0)])
def test_a_block_also_where_the_model_expects_or_prefers_the_wrong_label(has_learnt_it, bias):
    logits, true = overlapping(4)
    labels = np.where((true == 3) & (np.arange(N) % 10 < 3), 1, true)
    if has_learnt_it:
        rates = np.eye(5)
        rates[3, [1, 3]] = 0.3, 0.7
        logits = np.log(special.softmax(logits, 1) @ rates) + np.random.default_rng(2).normal(0, 0.1, (N, 5))
    logits[:, 1] += bias
    logits[7] = np.nan
    found = weighed(logits, labels)
    assert [(it.true, it.given) for it in found.blocks] == [(3, 1)]
    assert ((found.log_odds > 0) != (labels != true)).sum() < 0.08 * (labels != true).sum()


def test_a_regressors_hard_inputs_are_no_suspects_and_swapped_labels_are():
    generator = np.random.default_rng(0)
    outputs = generator.normal(0, 10, (N, 1))
    labels = outputs + generator.laplace(size=(N, 1)) * generator.choice([0.3, 1], (N, 1))
    task = tasks.Regress(1, 1.0)
    assert (evidence.weighed(task, outputs, labels).log_odds < 0).all()
    labels[:200] = labels[200:400]
    suspects = np.flatnonzero(evidence.weighed(task, outputs, labels).log_odds > 0)
    assert ((suspects < 200).mean() > 0.85, len(suspects) > 110) == (True, True)


def test_several_labels_for_each_input():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 8, (N, 3))
    labels = generator.random((N, 3)) < special.expit(logits)
    assert (evidence.weighed(tasks.MultiLabel(3), logits, labels).log_odds < 0).all()
    labels[:200, 1] ^= True
    suspects = np.flatnonzero(evidence.weighed(tasks.MultiLabel(3), logits, labels).log_odds > 0)
    assert ((suspects < 200).mean() > 0.75, len(suspects) > 100) == (True, True)


def test_training_on_does_not_turn_a_weak_models_mistakes_into_suspects():
    logits, true = overlapping(2.2)
    x, model = (logits / 2.2).astype(np.float32), linear(2.2 * np.eye(5), np.zeros(5), "softmax")
    model.compile(keras.optimizers.SGD(0.3), "sparse_categorical_crossentropy")
    assert not len(dxnb.find_pollution(model, x, true, epochs=0.1).suspects)
    ranked = dxnb.find_pollution(model, x, labels := changed(true, 0.1), epochs=0.1)
    estimate = float(ranked.notes[-1].removeprefix("By estimate ").partition("%")[0]) / 100
    assert (labels != true)[ranked.suspects].mean() == pytest.approx(estimate, abs=0.1)
    assert len(ranked.suspects) > 150
