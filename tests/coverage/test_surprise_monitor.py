"""Surprise under a monitor: the latest inputs, the history's points and the callback."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import tf
from dxnb.coverage.surprise import stream
from tests.networks import mlp

TRAIN, CLEAN = np.split(np.random.default_rng(0).normal(size=(2400, 4)).astype(np.float32), [2000])
FOREIGN = 10 * np.sign(CLEAN) + CLEAN
pytestmark = pytest.mark.filterwarnings("ignore:The inputs run from")


@pytest.fixture
def model():
    return mlp(regularised=True)


@pytest.fixture
def profile(model):
    return dxnb.profile(model, TRAIN)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_each_call_gets_the_verdict_of_its_own_inputs(jit_compile, capfd):
    model, told = mlp(jit_compile=jit_compile), []
    profile = dxnb.profile(model, TRAIN)
    with dxnb.monitor(model, profile=profile, rate=0.05, on_drift=told.append) as mon:
        assert mon.surprise is None
        for x in (CLEAN, FOREIGN, CLEAN[:100]):
            model.predict(x, verbose=0)
            expected = dxnb.surprise(model, x, profile=profile, rate=0.05)
            assert repr(expected).startswith(repr(mon.surprise))
            assert mon.history[-1].surprise == expected._verdict
        mon._watch.mark("cell", "cell 1")
    assert [point.surprise.drifted for point in mon.history] == [False, True, False, True]
    assert mon.history[-1].surprise.n_inputs == 900
    assert repr(mon.history[1]).endswith("100% unfamiliar, drifted>")
    assert [found.n_inputs for found in told] == [400]
    np.testing.assert_array_equal(told[0]._cases[0].x, FOREIGN[told[0].oddest[0]])
    assert mon.surprise.n_inputs == 100
    mon.reset()
    assert mon.surprise is None
    assert "meta_optimizer" not in capfd.readouterr().err


def test_small_calls_are_pooled_and_their_drift_is_told_once_for_each_pool(model, profile):
    told, x = [], np.concatenate([FOREIGN[:300], CLEAN[:204]])
    with dxnb.monitor(model, profile=profile, on_drift=told.append) as mon:
        model(CLEAN)
        buffer = np.empty((12, 4), np.float32)  # The user's own, which each call overwrites.
        for rows in np.split(x, 42):
            buffer[:] = rows
            model(buffer)
            assert len(mon._watch._stream._candidates) < 80
    assert [found.n_inputs for found in told] == [12, 200, 200]
    expected = dxnb.surprise(model, x[-200:], profile=profile)
    assert (mon.surprise.drifted, mon.surprise.oddest.tolist()) == (False, expected.oddest.tolist())
    np.testing.assert_array_equal([case.x for case in mon.surprise._cases], x[-200:][expected.oddest])


def test_a_long_call_keeps_its_last_scores_and_counts_all(model, profile, monkeypatch):
    monkeypatch.setattr(stream, "MOST_LATEST", 300)
    x = np.concatenate([FOREIGN, CLEAN])
    expected = dxnb.surprise(model, x, profile=profile)
    with dxnb.monitor(model, profile=profile) as mon:
        for call in (model, lambda x: model.predict(x, verbose=0)):
            call(x)
            np.testing.assert_allclose(mon.surprise.scores, expected.scores[-300:], atol=1e-3)
            np.testing.assert_array_equal(mon.surprise._cases[0].x, x[-300:][mon.surprise.oddest[0]])
            assert mon.history[-1].surprise == expected._verdict
    assert mon.surprise.notes == ["These are the last 300 of the call's 800 inputs."]


def test_inputs_that_cannot_be_read_again_are_scored_but_not_shown(model, profile):
    told = []
    with dxnb.monitor(model, profile=profile, on_drift=told.append) as mon:
        model.predict(tf.data.Dataset.from_tensor_slices(FOREIGN).shuffle(400).batch(64), verbose=0)
        tf.function(model)(FOREIGN[:70])
        assert mon.surprise.drifted
    assert [found.n_inputs for found in told] == [400, 70]
    assert all(case.x is None for found in told for case in found._cases)
    assert "pass the inputs to dxnb.surprise" in told[0].notes[0]
    assert told[0].plot()._repr_png_()


def test_training_and_other_weights_get_no_verdict(model, profile):
    told = []
    with dxnb.monitor(model, profile=profile, on_drift=told.append) as mon:
        model(CLEAN)
        model.fit(FOREIGN, np.zeros(400), verbose=0)
        assert mon.surprise is None
        model(FOREIGN)
        assert "weights are not those of the profile" in mon._watch.why_no_surprise()
    assert [point.surprise is None for point in mon.history] == [False, True, True, True]
    assert (mon.surprise, told) == (None, [])


def test_the_callback_may_call_the_model_or_stop_the_program(model, profile):
    told = []

    def alarm(found):
        told.append(model(FOREIGN).shape)
        raise RuntimeError(found.layer)

    with dxnb.monitor(model, profile=profile, on_drift=alarm) as mon:
        for call in (model, lambda x: model.predict(x, verbose=0)):
            with pytest.raises(RuntimeError):
                call(FOREIGN)
        model(CLEAN)
        assert not mon.surprise.drifted
    assert len(told) == 2
    assert mon.coverage.n_inputs == 2000


def test_what_cannot_be_scored_is_measured_all_the_same_but_takes_no_callback(model, profile):
    for options in ({}, {"profile": profile, "layers": "hidden"}):
        with dxnb.monitor(model, **options) as mon:
            model(CLEAN)
        assert (mon.surprise, mon.coverage.n_inputs) == (None, 400)
        with pytest.raises(dxnb.Error, match="surprise"):
            dxnb.monitor(model, on_drift=print, **options)
    with pytest.raises(dxnb.Error, match="on_drift='alarm' is not a function"):
        dxnb.monitor(model, profile=profile, on_drift="alarm")
