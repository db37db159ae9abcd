"""The attacks, against the Adversarial Robustness Toolbox."""

import warnings

import numpy as np
import pytest

import dxnb
from benchmarks.authors import logits_of
from dxnb.backends.tensorflow.runtime import keras
from tests.networks import classes, linear, rows

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It warns of every framework that is not installed.
    from art.attacks import evasion

    from benchmarks.art_peer import classifier

SMOOTH = dxnb.Domain(0, 1)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:art")


@pytest.fixture(scope="module")
def case(lenets, digits):
    """LeNet-1, ART's view of its logits, and digits that it gets right.

    Not those that it is all but sure of, on which float32 rounds ART's gradient away.
    """
    model, x, y = lenets["lenet1"], digits.x_test[:80], digits.y_test[:80]
    sureness = model(x).numpy()[np.arange(len(x)), y]
    kept = (sureness > 0.5) & (sureness < 0.9999)
    return model, classifier(logits_of(model)), x[kept], y[kept]


def assert_nearly_all_equal(ours, theirs):
    """The sign of a gradient that is all but zero may go either way."""
    assert len(ours) >= 3
    assert np.isclose(ours, theirs, atol=1e-5).mean() > 0.995


@pytest.mark.parametrize(("norm", "eps"), [("inf", 0.15), (2, 3.0)])
def test_fgsm(case, norm, eps):
    model, art, x, y = case
    theirs = evasion.FastGradientMethod(art, norm=float(norm), eps=eps, eps_step=eps).generate(x, y)
    ours = dxnb.attack(model, x, y, method="fgsm", eps=eps, norm=norm, domain=SMOOTH, margin=0)
    fooled = classes([model], theirs)[:, 0] != y
    if norm == "inf":
        np.testing.assert_array_equal(ours.outcomes == "found", fooled)
        assert_nearly_all_equal(ours.inputs, theirs[fooled])
    else:  # dxnb spends none of the step on pixels that are against a bound.
        assert len(ours) >= fooled.sum() > 0
        assert ours.distance().max() <= eps * 1.0001


def test_bim(case):
    model, art, x, y = case
    ours = dxnb.attack(model, x, y, method="bim", eps=0.12, step_size=0.03, domain=SMOOTH)
    for steps in (2, 3):
        at = ours.seed_index[ours.steps == steps]
        theirs = evasion.BasicIterativeMethod(art, eps=0.12, eps_step=0.03, max_iter=steps, verbose=False)
        assert_nearly_all_equal(ours.inputs[ours.steps == steps], theirs.generate(x[at], y[at]))


def test_pgd(case):
    model, art, x, y = case
    ours = dxnb.attack(model, x, y, eps=0.05, step_size=0.02, steps=15, domain=SMOOTH)
    theirs = evasion.ProjectedGradientDescent(
        art, eps=0.05, eps_step=0.02, max_iter=15, num_random_init=1, verbose=False
    )
    fooled = classes([model], theirs.generate(x, y))[:, 0] != y
    assert 5 < fooled.sum() < len(x) - 5
    assert ((ours.outcomes == "found") != fooled).sum() <= 2
    assert ours.distance("inf").max() <= 0.050001
    other = dxnb.attack(model, x, y, eps=0.05, step_size=0.02, steps=15, domain=SMOOTH, seed=1)
    assert not np.array_equal(other.inputs[0], ours.inputs[0])


def test_jsma(case):
    model, _, x, y = case
    x, y, target = x[:6], y[:6], (y[:6] + 1) % 10
    ours = dxnb.attack(model, x, y, method="jsma", target=target, domain=SMOOTH, margin=0)
    log_probabilities = keras.Model(model.input, keras.ops.log_softmax(model.get_layer("logits").output))
    theirs = evasion.SaliencyMapMethod(
        classifier(log_probabilities), theta=1.0, gamma=0.145, batch_size=6, verbose=False
    )
    assert_nearly_all_equal(ours.inputs, theirs.generate(x, np.eye(10)[target])[ours.seed_index])
    np.testing.assert_array_equal(ours.predictions[:, 0], target[ours.seed_index])


def test_cw(case):
    model, art, x, y = case
    x, y = x[:6], y[:6]
    ours = dxnb.attack(model, x, y, method="cw", domain=SMOOTH)
    options = {"binary_search_steps": 3, "max_iter": 10, "initial_const": 10.0, "learning_rate": 0.1}
    theirs = evasion.CarliniL2Method(art, batch_size=6, verbose=False, **options).generate(x, np.eye(10)[y])
    fooled = classes([model], theirs)[:, 0] != y
    assert (len(ours), fooled.sum() >= 3) == (6, True)
    assert (ours.distance()[fooled] <= 1.05 * np.sqrt(((theirs - x) ** 2).sum((1, 2, 3)))[fooled]).all()


def test_cw_finds_the_nearest_point_of_a_plane():
    """3a + 4b = 5 lies 0.3 from (0.5, 0.5), at (0.68, 0.74)."""
    suite = dxnb.attack(linear([[0, 3], [0, 4]], [0, -5]), rows([0.5, 0.5]), [0], method="cw", domain=SMOOTH)
    assert 0.3 < suite.distance()[0] < 0.31


@pytest.mark.parametrize("method", ["fgsm", "bim", "pgd", "jsma", "cw"])
def test_on_the_grid_and_toward_a_target(method, case, digits):
    model, _, x, y = case
    x, y = x[y != 8][:8], y[y != 8][:8]
    options = {"eps": 0.3} if method in ("fgsm", "bim", "pgd") else {}
    suite = dxnb.attack(model, x, y, method=method, target=8, domain=digits.domain, **options)
    assert len(suite) >= 2
    assert (classes([model], suite.inputs) == 8).all()
    np.testing.assert_array_equal(np.round(suite.inputs * 255) / 255, suite.inputs)
    assert not options or round(suite.distance("inf").max() * 255) <= 76
    assert suite.replay(model).all()


def test_a_regressor_can_be_attacked():
    suite = dxnb.attack(linear([[1], [-2]], [0]), rows([0.5, 0.5]), [-0.6], method="fgsm", tolerance=0.3, domain=SMOOTH)
    np.testing.assert_allclose(suite.inputs, [[0.6, 0.4]], rtol=1e-6)
