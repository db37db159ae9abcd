"""Files of format 1. They are never written again."""

from pathlib import Path

import numpy as np

import dxnb
from dxnb.notebook.server import views


def opened(kind):
    result = dxnb.load(Path(__file__).parents[1] / f"data/format1-{kind}.dxnb")
    assert views.view_of(result, {})["png"].startswith(b"\x89PNG")
    return result


def test_a_retraining():
    report = opened("retraining")
    assert (report.before, report.control, report.after, report.n_findings) == (
        (1, 0, 1),
        (1, 0, 1),
        (1, 0.15, 0.85),
        (20,),
    )


def test_a_pollution():
    ranked = opened("pollution")
    assert (ranked.suspects.tolist(), ranked.inputs.shape, ranked.domain.names) == ([3], (8, 2), ("big", "small"))
    assert "no        yes" in repr(ranked)


def test_a_robustness():
    report = opened("robustness")
    np.testing.assert_allclose(
        [report.accuracy, report.robust_accuracy, *report.clever], [2 / 3, 1 / 3, 0.12, 0.16, 0], 1e-5
    )
