"""The notes that say where an excitation's values do not add up to the change in loss."""

import numpy as np

from dxnb.core.text import plural, some
from dxnb.excitable import estimators, sweep
from dxnb.excitable.estimators import Estimator
from dxnb.excitable.result import Figures


def on(figures: Figures, estimator: Estimator, n_steps: int) -> list[str]:
    is_sweep = estimator.method == "sweep"
    unsettled = _too_few_steps(figures, n_steps) if is_sweep else too_few_points(figures, estimator)
    return [note for note in (_bypassed(figures, estimator), unsettled) if note]


def _bypassed(figures: Figures, estimator: Estimator) -> str | None:
    change, noise = (
        np.diff(figures.losses),
        estimator.game.players.runner.rounding_error * np.abs(figures.losses).max(1),
    )
    # A sweep's totals hold its error, so only a large miss, where the steps were enough, tells of a bypass.
    allowed = (0.01 if estimator.method != "sweep" else 3 * sweep.TOLERANCE) * np.abs(change)
    is_bypassed = np.abs(figures.total - change) > allowed + noise[:, None]
    if estimator.method == "sweep":
        is_bypassed &= figures.is_settled
    keys = [group.key for group, flag in zip(estimator.game.layout.groups, is_bypassed.any(0), strict=True) if flag]
    ways = "by a skip connection, another branch or a padding mask"
    return f"Part of the change goes past {some(keys)}, {ways}: see .total." if keys else None


def too_few_points(figures: Figures, estimator: Estimator) -> str | None:
    if figures.is_settled.all():
        return None
    groups, open_ones = estimator.game.layout.groups, ~figures.is_settled
    keys = [group.key for group, is_open in zip(groups, open_ones.T, strict=True) if is_open.any()]
    return (
        f"For {plural(int(open_ones.any(1).sum()), 'input')}, the values of {some(keys)} miss their total by over "
        f"{estimators.TOLERANCE:.0%} of their size at max_points={estimator.max_points}: see .residual. Pass more "
        "points, a smaller perturbation, or method='sampled', which needs no gradient."
    )


def _too_few_steps(figures: Figures, n_steps: int) -> str | None:
    if not (count := int((~figures.is_settled).any(1).sum())):
        return None
    return (
        f"For {plural(count, 'input')}, the sweep misses the change in loss by over {sweep.TOLERANCE:.0%} at "
        f"steps={n_steps}. Pass more steps, or method='path' if the perturbation changes a mask or a value without a "
        "gradient."
    )
