"""Stepping, rewinding, changing and interrupting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dxnb
from dxnb.generate import coverage_guidance
from dxnb.generate.evaluator import Evaluator
from tests.networks import assert_same_hits, assert_same_suite, rows, splits_at

HARD = {"constraint": "blackout", "lambda2": 0.5, "steps": 6, "batch_size": 3}


@pytest.fixture(scope="module")
def straight(lenets, digits):
    return dxnb.explore(lenets, digits.x_test[:8], **HARD)


@settings(max_examples=4)
@given(moves=st.lists(st.integers(-6, 6), min_size=4, max_size=8), memory=st.sampled_from([0, 2**28]))
def test_stepping_by_hand_ends_where_run_ends(lenets, digits, straight, moves, memory):
    search = type("Search", (dxnb.Search,), {"_memory": memory})(lenets, digits.x_test[:8], **HARD)
    for move in (7, -5, *moves):
        search.step(move) if move > 0 else search.rewind(min(-move, search.n_steps))
        assert search.suite.coverage["lenet1"].n_inputs == len(search.suite)
    while not search.done:
        search.step()
    assert 0 < len(straight) < 8
    assert_same_suite(search.suite, straight)
    np.testing.assert_array_equal(search.inputs[straight.seed_index], straight.inputs)


def test_a_change_belongs_to_its_step():
    search = dxnb.Search(
        splits_at(0.9), rows([0.1], [0.2]), [0, 0], domain=dxnb.Domain(0, 1), step_size=0.1, batch_size=1
    )

    def assert_at(first):
        np.testing.assert_allclose(search.inputs, [[first], [0.2]], rtol=1e-6)

    search.step(2)
    search.change(step_size=0.01)
    search.step()
    assert_at(0.31)
    search.rewind(2)
    assert_at(0.2)
    assert search.suite.settings["changes"] == []
    search.step(2)
    assert_at(0.31)
    search.change(constraint=dxnb.Ball(0.5))
    assert_at(0.1)
    search.step(10)
    search.change(constraint=dxnb.Ball(0.02))
    search.change(constraint=dxnb.Ball(0.05))
    assert_at(0.15)
    assert [change["after"] for change in search.suite.settings["changes"]] == [2, 3, 13]
    search.rewind(12)
    search.change(lambda1=2)
    search.step(3)
    assert_at(0.5)
    with pytest.raises(dxnb.Error, match="n=5 is more than the 4 steps"):
        search.rewind(5)
    with pytest.raises(dxnb.Error, match="step_size=-1"):
        search.change(lambda1=3, step_size=-1)
    assert search.suite.settings["changes"][-1]["lambda1"] == 2


def test_finished_seeds_leave_the_batch_and_waiting_ones_join(monkeypatch):
    sizes, evaluate_with_gradient = [], Evaluator.evaluate_with_gradient
    monkeypatch.setattr(
        Evaluator,
        "evaluate_with_gradient",
        lambda self, rows, *rest: sizes.append(len(rows["x"])) or evaluate_with_gradient(self, rows, *rest),
    )
    seeds = rows([0.45], [0.05], [0.35])  # They need 1, 5 and 2 steps.
    dxnb.explore(splits_at(0.5), seeds, [0, 0, 0], domain=dxnb.Domain(0, 1), step_size=0.1, batch_size=2)
    assert sizes == [2, 2, 2, 2, 2, 1]


@pytest.mark.parametrize(("owner", "name"), [(Evaluator, "evaluate"), (coverage_guidance.CoverageTracker, "_inputs")])
def test_an_interrupt_keeps_the_findings_and_the_search_can_go_on(owner, name, lenets, digits, straight, monkeypatch):
    search, original, calls = dxnb.Search(lenets, digits.x_test[:8], **HARD), getattr(owner, name), []

    def interrupted_once(*args):
        if search._run.timeline.state.findings and not calls:
            calls.append(1)
            raise KeyboardInterrupt
        return original(*args)

    monkeypatch.setattr(owner, name, interrupted_once)
    with pytest.raises(dxnb.Interrupted) as caught:
        search.run()
    partial = caught.value.partial
    assert (partial.complete, partial.outcomes[-1]) == (False, "unfinished")
    np.testing.assert_array_equal(partial.inputs, straight.inputs[np.isin(straight.seed_index, partial.seed_index)])
    assert_same_hits(partial.coverage["lenet5"], dxnb.cover(lenets["lenet5"], partial.inputs, criteria="nc"))
    assert_same_suite(search.run(), straight)


def test_a_model_that_was_trained_meanwhile_is_noticed():
    model = splits_at(0.5)
    search = dxnb.Search(model, rows([0.49], [0.1]), [0, 0], domain=dxnb.Domain(0, 1))
    search.step()
    model.set_weights(splits_at(0.7).get_weights())
    with pytest.raises(dxnb.Error, match="have changed since"):
        search.step()
    assert len(search.suite) == 1


def test_between_two_constraints_of_ones_own_the_inputs_go_back():
    class Up:
        def direction(self, gradient, x, seeds):
            return gradient

        def project(self, x, seeds):
            return x

    search = dxnb.Search(splits_at(0.9), rows([0.25]), [0], domain=dxnb.Domain(0, 1), constraint=Up(), step_size=0.25)
    search.step()
    search.change(constraint=Up())
    assert search.inputs == 0.5
    search.change(constraint=type("Other", (Up,), {})())
    assert search.inputs == 0.25
