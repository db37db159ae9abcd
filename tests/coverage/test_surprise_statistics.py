"""The score, the bar and the test for drift, on features that the tests draw themselves."""

import numpy as np
import pytest
from dnn_tip.surprise import MDSA
from scipy import stats

from dxnb.coverage.surprise import fitting, sample, verdict
from dxnb.coverage.surprise.features import WIDTH
from dxnb.coverage.surprise.reference import Reference


def drawn(count, seed):
    """Two layers, of three kinds of input."""
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(0, 3, (3, 2, WIDTH))
    return np.float32(centres[random.integers(3, size=count)] + random.standard_t(5, (count, 2, WIDTH)))


def share_flagged(reference, features, rate):
    return np.mean(reference.metric.layer_scores(features, np).max(1) > reference.bar(rate))


def test_with_one_cluster_and_no_ridge_the_distance_is_dnn_tips():
    train, new = np.split(drawn(140, 1) @ np.float32(np.triu(np.ones((WIDTH, WIDTH)))), [99])
    ours = fitting.fitted_metric(train, ridge=0).distances(new, np)
    for layer, times in enumerate([4, 1]):  # An early layer adds three times the distance to the whole.
        np.testing.assert_allclose(ours[layer] / times, MDSA(np.float64(train[:, layer]))(new[:, layer]), rtol=1e-3)


def test_an_input_between_two_kinds_is_unfamiliar_though_it_lies_at_their_mean():
    features = np.zeros((1000, 1, WIDTH), np.float32)
    features[:, 0, :2] = np.random.default_rng(0).normal(size=(1000, 2)) + np.tile([[-20, 0], [20, 0]], (500, 1))
    assert share_flagged(fitting.fit([], features), np.zeros((1, 1, WIDTH), np.float32), 0.01) == 1


@pytest.mark.parametrize(("n_train", "rate"), [(12, 0.01), (40, 0.01), (300, 0.01), (300, 0.1), (1000, 0.0005)])
def test_the_rate_holds_on_average_however_few_the_training_inputs(n_train, rate):
    new = drawn(2000, 99)
    shares = [share_flagged(fitting.fit([], drawn(n_train, seed)), new, rate) for seed in range(12)]
    assert np.mean(shares) < 1.8 * rate + 0.001
    assert np.mean(shares) > 0.6 * rate or rate < 0.1


def test_copies_in_the_training_set_do_not_lower_the_bar():
    reference = fitting.fit([], np.tile(drawn(150, 1), (20, 1, 1)))
    assert len(reference.held_out) == 60
    assert share_flagged(reference, drawn(2000, 2), 0.05) < 0.12


def test_an_input_that_makes_up_half_of_the_training_set_is_familiar_however_odd():
    odd = np.full((1, 2, WIDTH), 30, np.float32)
    for seed in range(4):
        reference = fitting.fit([], np.random.default_rng(seed).permutation([*drawn(500, seed), *odd.repeat(500, 0)]))
        assert share_flagged(reference, odd, 0.01) == 0


def test_a_few_wild_training_inputs_do_not_blind_it():
    train = drawn(1000, 1)
    train[:5] *= 1e12
    reference = fitting.fit([], train)
    assert len(reference.held_out) == 400
    assert share_flagged(reference, drawn(500, 2), 0.02) < 0.05
    assert share_flagged(reference, drawn(500, 2) + 5, 0.02) > 0.9


def test_the_bar_is_the_conformal_rank():
    reference = Reference([], None, np.arange(199, 0, -1, dtype=np.float32))
    assert [round(reference.bar(rate)) for rate in (0.005, 0.01, 0.0149, 0.5)] == [199, 198, 198, 100]
    assert reference.bar(0.001) > reference.bar(0.004) > 199.1


def test_the_p_value_is_a_beta_binomial_tail_at_the_tolerated_share():
    """Of 999 held-out scores, 1% moved by 0.3 standard deviations is 2.14%, or the 22nd."""
    found = verdict.verdict_of(200, np.array([12, 12, 20, 100, 12]), ["a"], 0.01, 999)
    assert found.p_value == pytest.approx(3 * stats.betabinom.sf(11, 200, 22, 1000 - 22))


@pytest.mark.parametrize(
    ("count", "shift", "drifted"),
    [(200, 0, False), (10**5, 0.2, False), (10**5, 0.5, True), (200, 1, True), (200, -3, False)],
)
def test_drift_needs_a_size_as_well_as_many_inputs(count, shift, drifted):
    reference = Reference([], None, np.float32(stats.norm.isf(np.arange(1, 4000) / 4000)))
    scores = np.random.default_rng(0).normal(shift, 1, (count, 1))
    counts = verdict.tally(scores, verdict.bars_of(reference, 0.01), np)
    assert verdict.verdict_of(count, counts, ["a"], 0.01, 3999).drifted == drifted


def test_the_sample_is_bounded_and_uniform_over_sorted_data_and_unequal_shards(monkeypatch):
    for name, value in (("MOST_FEATURES", 900), ("_MOST_EXAMPLE_BYTES", 4 * 300), ("_FIRST_WAIT", 500)):
        monkeypatch.setattr(sample, name, value)

    def shard(start, stop):
        sampler = sample.Sampler(1)
        for rows in np.array_split(np.arange(start, stop, dtype=np.float32), 7):
            sampler.add(rows[:, None], sample.xp.asarray(np.broadcast_to(rows[:, None, None], (len(rows), 1, WIDTH))))
        return sampler.sample()

    whole = shard(0, 1000).joined(shard(1000, 9000))
    assert (whole.n_inputs, len(whole.features), len(whole.inputs)) == (9000, 900, 300)
    assert whole.features[:, 0, 0].tolist() == whole.index.tolist()
    assert [row.item() for row in whole.inputs] == whole.index[:300].tolist()
    assert stats.chisquare(np.bincount(whole.index // 1000)).pvalue > 0.01
