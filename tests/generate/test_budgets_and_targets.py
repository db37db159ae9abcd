"""A budget for each column, a target among two models, and a constraint that knows nothing of the levels."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from tests.networks import classes, linear, mlp, rows, splits_at

LOW, HIGH = np.array([20, 20_000, 0]), np.array([70, 90_000, 1])
SPAN, DOMAIN = HIGH - LOW, dxnb.Domain(LOW, HIGH)
TABLE = (LOW + SPAN * np.random.default_rng(0).uniform(0.1, 0.9, (60, 3))).astype(np.float32)
LOGIT = ((TABLE - LOW) / SPAN - 0.5).sum(1)


@pytest.fixture(scope="module")
def model():
    """Its logit is ten times the sum of the columns, each scaled to run from -0.5 to 0.5."""
    return linear(10 / SPAN[:, None], [-10 * (LOW / SPAN + 0.5).sum()], "sigmoid")


def test_the_default_budget_is_a_tenth_of_each_columns_range(model, tmp_path):
    survives = np.abs(LOGIT) > 0.3  # A tenth of each of three columns.
    assert 0.2 < survives.mean() < 0.8
    result = dxnb.robustness(model, TABLE, LOGIT > 0, domain=DOMAIN, clever=1)
    np.testing.assert_array_equal(result.survives, survives)
    result.save(tmp_path / "result.dxnb")
    assert "within 0.1 to 7,000 (by column or channel)" in repr(dxnb.load(tmp_path / "result.dxnb"))
    for search, options in (
        (dxnb.explore, {"constraint": "ball"}),
        (dxnb.sense, {}),
        (dxnb.attack, {"method": "fgsm"}),
    ):
        suite = search(model, TABLE, LOGIT > 0, domain=DOMAIN, **options)
        np.testing.assert_array_equal(suite.outcomes == "found", ~survives)
        assert (np.abs(suite.inputs - suite.seeds) <= 0.10001 * SPAN).all()


@pytest.mark.parametrize(("norm", "reach"), [("inf", 0.4), (2, np.hypot(0.1, 0.3))])
def test_eps_may_be_a_list(model, norm, reach):
    suite = dxnb.attack(
        model, TABLE, LOGIT > 0, eps=[5, 0, 0.3], norm=norm, domain=dxnb.Domain(LOW - SPAN, HIGH + SPAN)
    )
    np.testing.assert_array_equal(suite.outcomes == "found", np.abs(LOGIT) < reach - 0.001)
    change = suite.inputs - suite.seeds
    assert not change[:, 1].any()
    assert (np.linalg.norm(change[:, ::2] / [5, 0.3], float(norm), 1) <= 1.0001).all()


@pytest.mark.parametrize(("eps", "message"), [([1, 2], r"eps= has values of shape \(2,\)"), ([1, -1, 1], "below 0")])
def test_a_list_that_does_not_fit(model, eps, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.attack(model, TABLE, LOGIT > 0, eps=eps)


@pytest.mark.parametrize(("target", "found"), [("v1", [0]), ("v2", [1])])
def test_of_two_models_the_target_is_the_wrong_one(target, found):
    """Between 0.4 and 0.6 they differ. Coming from below, v1 is wrong there, and from above v2."""
    models = {"v1": splits_at(0.4), "v2": splits_at(0.6)}
    suite = dxnb.explore(models, rows([0.3], [0.7]), [0, 1], domain=dxnb.Domain(0, 1), target=target)
    assert (suite.seed_index.tolist(), suite.odd_one_out.tolist()) == (found, [target])


def test_the_target_holds_for_lightings_sweep(lenets, digits):
    models = {name: lenets[name] for name in ("lenet1", "lenet5")}
    suite = dxnb.explore(models, digits.x_test[:40], digits.y_test[:40], constraint=dxnb.Lighting(0.9), target="lenet5")
    said = classes(models.values(), suite.inputs)
    assert len(suite)
    assert (said[:, 0] == suite.labels).all()
    assert (said[:, 1] != suite.labels).all()


class GreyCorner:
    """The first value is always 0.5, which lies between two of 256 levels."""

    def direction(self, gradient, x, seeds):
        return gradient

    def project(self, x, seeds):
        return tf.concat([0.5 + 0 * x[:, :1], x[:, 1:]], 1)


def test_an_own_constraint_that_ignores_the_levels_is_rounded():
    model, x = mlp(), np.random.default_rng(0).integers(256, size=(20, 4)).astype(np.float32) / 255
    domain = dxnb.Domain(0, 1, levels=256)
    suite = dxnb.explore(model, x, classes([model], x)[:, 0], constraint=GreyCorner(), domain=domain)
    assert len(suite) > 10
    assert set(np.round(suite.inputs[:, 0] * 255, 3)) <= {127, 128}
    assert (classes([model], suite.inputs)[:, 0] != suite.labels).all()
    assert f"{len(suite)} findings had to be rounded out of it" in " ".join(suite.notes)


def test_reach_and_monitors_keep_their_warnings(x, tmp_path):
    profile, model = dxnb.profile(mlp(1), x), mlp()
    with pytest.warns(dxnb.Warning, match="made with other weights"):
        suite = dxnb.reach(model, x, ("hidden", 0), criterion="snac", profile=profile, steps=2)
    assert "made with other weights" in " ".join(suite.notes)
    with pytest.warns(dxnb.Warning, match="far from"), dxnb.monitor(model, profile=dxnb.profile(model, x)) as monitor:
        model(100 * x)
    monitor.coverage.save(tmp_path / "result.dxnb")
    (note,) = dxnb.load(tmp_path / "result.dxnb").notes
    assert monitor.notes == [note]
    assert "Scale them as the training set was scaled" in note
