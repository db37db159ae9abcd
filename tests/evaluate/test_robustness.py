import warnings

import numpy as np
import pytest
from scipy.stats import weibull_max

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.evaluate import weibull
from tests.networks import layers, linear, rows

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It warns of every framework that is not installed.
    from benchmarks import art_peer


@pytest.mark.parametrize(("norm", "slope"), [(2, 5), ("inf", 7)])
def test_a_linear_model_by_hand(norm, slope, tmp_path):
    """Its margin is 3 a + 4 b, which PGD lowers by 0.7."""
    model, x = linear([[0, 3], [0, 4]], [0, 0], "softmax"), rows([0.2, 0], [0, 0.2], [0, -0.2], [9, 9])
    options = {"clever_norm": norm, "clever_radius": 1, "domain": dxnb.Domain(-10, 10)}
    report = dxnb.robustness(model, x, [1, 1, 1, 1], eps=0.1, **options)
    assert (report.accuracy, report.robust_accuracy, report.survives.tolist()) == (
        0.75,
        0.5,
        [False, True, False, True],
    )
    np.testing.assert_allclose(report.clever, [0.6 / slope, 0.8 / slope, 0, 1], rtol=1e-5)
    report.save(tmp_path / "report.dxnb")
    assert repr(dxnb.load(tmp_path / "report.dxnb")) == repr(report)


def test_but_for_the_fit_clever_is_arts(monkeypatch):
    """ART's fit stalls at the steepest gradient seen or runs off to infinity, so dxnb's is held to SciPy's."""
    monkeypatch.setattr(weibull, "upper_end", np.max)
    model = keras.Sequential([keras.Input((200,)), layers.Dense(30, "tanh"), layers.Dense(3)])
    x = np.random.default_rng(0).random((2, 200), np.float32)
    options = {"clever_radius": 2, "clever_samples": (10, 20), "domain": dxnb.Domain(0, 1), "steps": 1}
    ours = dxnb.robustness(model, x, np.argmax(model(x), 1), **options).clever
    assert ours.max() < 2
    np.testing.assert_allclose(ours, art_peer.clever(model, x, 10, 20, 2)[1], rtol=0.03)


def test_the_upper_end_is_scipys():
    maxima = weibull_max.rvs(3, 10, 2, size=300, random_state=0)
    assert weibull.upper_end(maxima) == pytest.approx(weibull_max.fit(maxima, 3, loc=10, scale=2)[1], abs=0.02)


def test_a_model_that_gives_nan_is_not_right():
    report = dxnb.robustness(
        linear([[np.nan, 0]], [0, 0], "softmax"), rows([0], [1]), [0, 0], eps=0.1, domain=dxnb.Domain(-2, 2)
    )
    assert (report.accuracy, report.robust_accuracy) == (0, 0)


def test_a_regressor_has_no_clever_score():
    report = dxnb.robustness(
        linear([[1]], [0]), rows([0], [1]), [0, 1.45], eps=0.1, tolerance=0.5, domain=dxnb.Domain(-2, 2)
    )
    assert (report.accuracy, report.robust_accuracy, len(report.clever)) == (1, 0.5, 0)
