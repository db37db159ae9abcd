"""What a scan does around its checks: the verdict, accepting, failing, sampling, code and files."""

import itertools
import re
import types

import numpy as np
import pytest

import dxnb
from dxnb.audit import checks, context, sample
from dxnb.audit.checks import fragile
from dxnb.data.reader import Limit
from tests.audit.scans import counts_positives, quadrants

TRAIN, (X, Y) = quadrants(600, 1), quadrants(400)


@pytest.fixture(scope="module")
def report():
    """The tests lack class 2, and a sixth of their labels are wrong."""
    x, y = X[Y < 2], Y[Y < 2].copy()
    y[::6] ^= 1
    return dxnb.scan(
        counts_positives,
        x,
        y,
        train=list(TRAIN),
        skip=["weak_slice", "drift"],
        class_names=["none", "one", "it's <two>"],
    )


def test_problems_come_worst_first_and_every_kind_is_accounted_for(report):
    found = [(it.name, it.severity) for it in report.problems]
    assert found == [("gap:class it's <two>", "serious"), ("overconfident", "notable")]
    assert sorted([*report.checked, *report.skipped]) == sorted(it.kind for it in checks.CHECKS)
    assert report.skipped["regression"].endswith("Pass baseline=old_model.")
    assert report.verdict.startswith(
        """Not ready to ship: 1 serious problem. The tests leave out class "it's <two>"."""
    )


def test_check_fails_with_the_summary_until_that_problem_is_accepted(report):
    for accept in ((), "gap:class one", ["leak", "overconfident"]):
        with pytest.raises(AssertionError, match=re.escape(report.problems[0].summary)) as caught:
            report.check(accept=accept)
    eval("report." + str(caught.value).rpartition("pass: ")[2])
    report.check(accept="gap")
    with pytest.raises(dxnb.Error, match=r"accept='gaps' names no kind of problem.*'gap'"):
        report.check(accept="gaps")


def test_the_user_sets_the_size_that_is_serious():
    y = np.where(np.arange(400) < 60, (Y + 1) % 3, Y)  # 98% sure and 85% right.
    reports = (dxnb.scan(counts_positives, X, y, serious={"overconfident": size}) for size in (0.12, 0.14))
    assert [it.problems[0].severity for it in reports] == ["serious", "notable"]


def test_there_is_no_verdict_without_labels_or_from_few_tests():
    assert dxnb.scan(counts_positives, X).verdict.startswith("No verdict: it needs the tests' labels")
    assert dxnb.scan(counts_positives, X[:30], Y[:30]).verdict.startswith("No verdict from only 30 tests")


def failing_with(error, monkeypatch):
    def run(*_):
        raise error

    replaced = [it._replace(run=run) if it is fragile.CHECK else it for it in checks.CHECKS]
    monkeypatch.setattr(checks, "CHECKS", replaced)


def test_a_check_that_breaks_down_loses_no_other_and_does_not_pass(monkeypatch):
    failing_with(ZeroDivisionError("by zero"), monkeypatch)
    report = dxnb.scan(counts_positives, X, Y, train=TRAIN)
    assert report.skipped["fragile"] == "It broke down: ZeroDivisionError: by zero."
    assert {"overconfident", "gap", "shortcut"} <= set(report.checked)
    assert report.verdict.startswith("No verdict: 1 check broke down")
    with pytest.raises(AssertionError, match="fragile: It broke down"):
        report.check()
    report.check(accept="fragile")


def test_an_interrupt_keeps_the_checks_so_far(monkeypatch):
    failing_with(KeyboardInterrupt(), monkeypatch)
    with pytest.raises(dxnb.Interrupted) as caught:
        dxnb.scan(counts_positives, X, Y, train=TRAIN)
    partial = caught.value.partial
    assert ("overconfident" in partial.checked, "gap" in partial.checked, partial.complete) == (True, False, False)
    with pytest.raises(AssertionError, match="interrupted"):
        partial.check()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_test": Y[:-1]}, "y_test holds 399 labels, and x_test 400 inputs"),
        ({"train": (X, Y[:-1])}, "y_train holds 399 labels, and x_train 400 inputs"),
        ({"train": (X, Y, Y)}, "is no pair"),
        ({"baseline": "absent.keras"}, "absent.keras"),
        ({"conditions": "blur"}, "conditions='blur' is no Conditions"),
        ({"conditions": dxnb.Conditions(blur=1)}, "blur= is a condition for images"),
        ({"skip": "leaks"}, "skip='leaks' names no check. Did you mean 'leak'?"),
        ({"serious": 0.1}, "serious=0.1 is no dict"),
        ({"serious": {"gap": -1}}, "serious=-1"),
        ({"seed": -1}, "seed=-1"),
    ],
)
def test_a_bad_argument_is_refused_before_the_work(options, message):
    with pytest.raises(dxnb.Error, match=re.escape(message)):
        dxnb.scan(**{"model": counts_positives, "x_test": X, "y_test": Y} | options)


def test_a_large_set_is_sampled_and_problems_keep_their_places_in_it(monkeypatch):
    monkeypatch.setattr(context, "MOST_TESTS", 150)
    y = np.where(np.arange(400) >= 300, (Y + 1) % 3, Y)
    report = dxnb.scan(counts_positives, X, y)
    (problem,) = (it for it in report.problems if it.kind == "overconfident")
    assert (report.n_inputs, problem.index.min() >= 300, len(problem.index)) == (
        150,
        True,
        round(150 - 150 * report.accuracy),
    )
    assert "150 tests, drawn at random from 400" in repr(report)


def test_a_stream_is_sampled_evenly_with_its_own_labels():
    stream = ((np.arange(at, at + 100.0)[:, None], np.arange(at, at + 100)) for at in itertools.count(0, 100))
    drawn = sample.drawn("test", stream, None, 400, Limit(100, None), n_inputs=1, seed=0)
    assert (drawn.n_all, len(drawn)) == (10_000, 400)
    assert list(drawn.inputs[:, 0]) == list(drawn.y) == list(drawn.places)
    assert np.abs(np.bincount(drawn.places // 2500) - 100).max() < 30  # 3.5 standard deviations.


def test_the_code_is_written_as_the_call_was():
    data, versions = types.SimpleNamespace(x=X, y=Y), {"ölder": counts_positives, "new": lambda x: counts_positives(-x)}
    report = dxnb.scan(
        versions["new"],
        data.x[:300] * 2,
        y_test=data.y[:300],
        baseline=versions["ölder"],
    )
    code = report.problems[0].code
    assert code == "dxnb.compare(versions['ölder'], versions['new'], (data.x[:300] * 2), data.y[:300])"
    assert eval(code).regressed


def test_a_call_in_an_argument_is_not_offered_to_run_again():
    def train():
        return lambda x: counts_positives(-x)

    report = dxnb.scan(train(), X, Y, baseline=counts_positives)
    assert report.problems[0].code == "dxnb.compare(counts_positives, model, X, Y)"


def test_a_saved_scan_is_the_same(report, tmp_path):
    report.save(tmp_path / "scan.dxnb")
    loaded = dxnb.load(tmp_path / "scan.dxnb")
    assert (repr(loaded), loaded.verdict, loaded.accuracy) == (repr(report), report.verdict, report.accuracy)
    for ours, theirs in zip(loaded.problems, report.problems, strict=True):
        assert (list(ours.index), ours.details, ours._shown) == (list(theirs.index), theirs.details, theirs._shown)
    with pytest.raises(AssertionError, match="gap:class"):
        loaded.check()
