"""Shrink causes that fail to the mildest that still do."""

import itertools
from collections.abc import Iterator

import numpy as np

from dxnb.core.types import Array
from dxnb.generate.conditions.grid import Grid
from dxnb.generate.trial import Trial


def mildest(grid: Grid, trial: Trial, causes: Array) -> Array:
    """Each round takes the mildest neighbour that fails. Only where no near one does are the far ones tried.

    In the end no condition can be left out, and no value can be one notch smaller.
    """
    causes = causes.copy()
    tried: list[set[bytes]] = [set() for _ in causes]
    n_vain_rounds = np.zeros(len(causes), np.int64)
    while len(rows := np.flatnonzero(n_vain_rounds < 2)):
        neighbours = [
            _untried(grid, causes[row], (_far if n_vain_rounds[row] else _near)(grid, causes[row]), tried[row])
            for row in rows
        ]
        candidates, owners = np.concatenate(neighbours), np.repeat(rows, list(map(len, neighbours)))
        fails, nearness, _ = trial.of_causes(candidates, owners)
        best = trial.best_of(owners[fails], -grid.harshness(candidates[fails]).round(6), nearness[fails])
        causes[best >= 0] = candidates[fails][best[best >= 0]]
        n_vain_rounds = np.where(best >= 0, 0, n_vain_rounds + 1)
    return causes


def _untried(grid: Grid, cause: Array, neighbours: Iterator[Array], tried: set[bytes]) -> Array:
    """Those that are milder than the cause. It adds them to `tried`."""
    every = np.array([cause, *neighbours], np.int64)
    harshness = grid.harshness(every)
    new = {it.tobytes(): it for it in every[harshness < harshness[0] - 1e-6] if it.tobytes() not in tried}
    tried.update(new)
    return np.array(list(new.values()), np.int64).reshape(-1, len(cause))


def _near(grid: Grid, cause: Array) -> Iterator[Array]:
    """Without one of its conditions, or with less of one value or of all."""
    for columns in grid.columns:
        yield _with(cause, columns, 0)
    yield from (cause * share for share in (0.5, 0.75))
    for column in np.flatnonzero(cause):
        value = cause[column]
        yield from (_with(cause, column, less) for less in (0, value / 2, value * 0.75, value - np.sign(value)))


def _far(grid: Grid, cause: Array) -> Iterator[Array]:
    """With more of one condition in return for less of another, or with another condition alone."""
    at_limits = np.sign(cause) * grid.high
    for columns in grid.columns:
        yield _with(at_limits, columns, 0)
    shares = np.abs(grid.strengths(cause))
    for giver, taker in itertools.permutations(np.flatnonzero(cause), 2):
        for given in (0.2, 0.5):
            traded = _with(shares, giver, max(0, shares[giver] - given))
            traded[taker] += 0.6 * min(given, shares[giver])
            yield grid.nearest(np.sign(cause) * traded)
    # The first step has tried each at its limit, so one alone can only beat a cause that is one alone.
    if grid.n_conditions(cause[None])[0] == 1:
        yield from np.sign(grid.singles) * (np.ceil(shares.max() * np.abs(grid.singles) - 1e-6) - 1)


def _with(cause: Array, columns: slice | np.integer, value: float) -> Array:
    changed = cause.copy()
    changed[columns] = value
    return changed
