"""The search's ways of saving model passes give what the long ways give."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.generate import sparse_gradient


def test_shrinking_ends_where_bisection_does():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2, lambda z: z * tf.abs(z))])
    model.set_weights([np.array([[0, 4.0]]), np.array([3.6, 0])])  # Wrong above 0.9, and far from linear.
    x = np.linspace(0, 0.89, 30, dtype=np.float32)[:, None]
    suite = dxnb.explore(model, x + 1e-3, [0] * 30, domain=dxnb.Domain(0, 2), step_size=1, margin=0)
    for seed, found in zip(suite.seeds[:, 0], suite.inputs[:, 0], strict=True):
        passing, failing = 0, 1
        while failing - passing > failing / 16:
            middle = (passing + failing) / 2
            passing, failing = (passing, middle) if seed + middle > 0.9 else (middle, failing)
        assert found == pytest.approx(seed + failing, abs=1e-6)
    assert len(suite) == 30


def test_the_adaptive_sweep_finds_what_a_full_one_does(lenet, digits):
    """An oracle of the user's says nothing of how near a failure is, so every offset is tried."""
    x, y = digits.x_test[:30], digits.y_test[:30]
    options = {"constraint": dxnb.Lighting(0.6), "steps": 1, "margin": 0}
    adaptive = dxnb.explore(lenet, x, y, **options)
    full = dxnb.explore(lenet, x, y, oracle=lambda outputs, labels: tf.argmax(outputs[0], 1) != labels, **options)
    assert 0 < len(full) < len(x)
    np.testing.assert_array_equal(adaptive.inputs, full.inputs)


def test_a_seed_that_goes_in_circles_under_lighting_ends_early(lenets, digits):
    search = dxnb.Search(lenets, digits.x_test[:6], constraint=dxnb.Lighting(0.1), steps=50)
    assert "exhausted" in search.run().outcomes
    assert search.n_steps < 10


def test_running_each_model_backward_on_its_own_rows_gives_the_whole_gradient(lenets, digits, monkeypatch):
    def state_after_two_steps():
        search = dxnb.Search(lenets, digits.x_test[:48], batch_size=40)
        search.step(2)
        return search._run.timeline.state

    sparse = state_after_two_steps()
    monkeypatch.setattr(sparse_gradient, "LEAST_ROWS", 1000)
    whole = state_after_two_steps()
    np.testing.assert_array_equal(sparse.live, whole.live)
    gradients = [np.asarray(state.rows["gradient"]) for state in (sparse, whole)]
    np.testing.assert_allclose(*(it[whole.live] for it in gradients), atol=1e-4)
    assert gradients[1][~whole.live].any()
    assert not gradients[0][~whole.live].any()
