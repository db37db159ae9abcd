"""What holds for every finding, checked with Keras, NumPy and Pillow alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.data.space import Space
from dxnb.generate.step_rules import StepRule
from tests.networks import assert_same_hits, assert_same_suite, classes


class NoBrighterThanThree:
    """2.6 levels, so that rounding to the nearest would leave it."""

    def direction(self, gradient, x, seeds):
        return tf.sign(gradient)

    def project(self, x, seeds):
        return tf.minimum(x, seeds + 2.6 / 255)


def outside_the_rectangle(change):
    change = change.copy()
    change[:, 6:18, 9:19] = 0
    return change


def is_one_offset(found, seeds, most):
    offsets = np.arange(-most, most + 1)[:, None, None, None]
    pairs = zip(found, seeds, strict=True)
    return all(((seed + offsets).clip(0, 255) == one).all((1, 2, 3)).any() for one, seed in pairs)


# Each rule takes the findings and their seeds as whole levels.
CONSTRAINTS = {
    "none": (None, lambda found, seeds: True),
    "lighting": (dxnb.Lighting(0.7), lambda found, seeds: is_one_offset(found, seeds, 178)),
    "occlusion": (dxnb.Occlusion(6, 9, 12, 10), lambda found, seeds: not outside_the_rectangle(found - seeds).any()),
    "blackout": (dxnb.Blackout(6), lambda found, seeds: (found <= seeds).all()),
    "linf": (dxnb.Ball(0.1), lambda found, seeds: np.abs(found - seeds).max() <= 25),
    "l2": (dxnb.Ball(1.5, 2), lambda found, seeds: np.sqrt(((found - seeds) ** 2).sum((1, 2, 3))).max() <= 1.5 * 255),
    "own": (NoBrighterThanThree(), lambda found, seeds: (found - seeds).max() <= 2),
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_finding_obeys_its_constraint_and_survives_everything(name, lenets, digits, tmp_path):
    (constraint, rule), x, models = CONSTRAINTS[name], digits.x_test[:12], list(lenets.values())
    suite = dxnb.explore(lenets, x, constraint=constraint, domain=digits.domain, steps=25, batch_size=5)
    assert len(suite) >= 4
    np.testing.assert_array_equal(suite.seeds, x[suite.seed_index])
    np.testing.assert_array_equal(np.flatnonzero(suite.outcomes == "found"), suite.seed_index)
    np.testing.assert_array_equal(suite.labels, classes(models, suite.seeds)[:, 0])

    files = sorted(suite.export(tmp_path / "out").glob("*.png"))
    levels = np.stack([np.asarray(Image.open(file)) for file in files])[..., None]
    np.testing.assert_array_equal(levels.astype(np.float32) / 255, suite.inputs, strict=True)
    assert rule(levels.astype(int), np.round(suite.seeds * 255).astype(int))
    for batch_size in (1, 256):
        np.testing.assert_array_equal(classes(models, suite.inputs, batch_size), suite.predictions)
    assert (np.ptp(suite.predictions, axis=1) > 0).all()

    suite.save(tmp_path / "suite.dxnb")
    assert_same_suite(loaded := dxnb.load(tmp_path / "suite.dxnb"), suite)
    assert loaded.replay(lenets, batch_size=3).all()
    assert_same_hits(suite.coverage["lenet4"], dxnb.cover(lenets["lenet4"], suite.inputs, criteria="nc"))


def test_the_same_seed_gives_the_same_suite_and_another_another(lenets, digits):
    def explore(seed):
        return dxnb.explore(lenets, digits.x_test[:6], constraint="blackout", lambda2=0.5, steps=15, seed=seed)

    assert_same_suite(first := explore(1), explore(1))
    assert not np.array_equal(first.inputs[0], explore(2).inputs[0])


def test_shrinking_brings_findings_nearer(lenets, digits):
    far, near = (dxnb.explore(lenets, digits.x_test[:8], step_size=0.1, shrink=flag) for flag in (False, True))
    assert (near.distance() <= far.distance()).all()
    assert near.distance().mean() < 0.8 * far.distance().mean()


def test_lighting_finds_all_that_a_sweep_does(lenets, digits):
    x, models = digits.x_test[:10], list(lenets.values())
    suite = dxnb.explore(lenets, x, constraint=dxnb.Lighting(0.4), domain=digits.domain, steps=1, margin=0)
    offsets = np.arange(-102, 103)[:, None, None, None]
    lit = [(np.round(seed * 255) + offsets).clip(0, 255).astype(np.float32) / 255 for seed in x]
    breaks = [bool(np.ptp(classes(models, images), axis=1).any()) for images in lit]
    assert 0 < sum(breaks) < len(x)
    assert np.isin(suite.outcomes, ["found", "already_fails"]).tolist() == breaks


@given(
    eps=st.floats(0.3, 3),
    norm=st.sampled_from(["inf", 2]),
    low=st.sampled_from([-3.0, 0.0, 0.1]),
    levels=st.integers(16, 300),
    seed=st.integers(0, 99),
)
def test_rounding_never_leaves_a_ball_the_grid_or_the_bounds(eps, norm, low, levels, seed):
    space, generator = (
        Space.of(dxnb.Domain(low, 1, levels=levels), (6,), np.dtype("float32")),
        np.random.default_rng(seed),
    )
    grid = np.linspace(low, 1, levels)
    seeds = generator.choice(grid, (20, 6)).astype(np.float32)
    rows = {"seeds": seeds, "x": seeds + generator.normal(size=(20, 6)).astype(np.float32), "share": np.ones(20)}
    shown = StepRule(space, dxnb.Ball(eps, norm), np.ones(()))._place({k: tf.constant(v) for k, v in rows.items()})[
        "candidate"
    ]
    assert np.abs(shown.numpy()[..., None] - grid).min(2).max() < 1e-6
    assert np.linalg.norm(shown - seeds, float(norm), axis=1).max() <= eps * (1 + 1e-3)
