"""Move findings back toward their seeds, for as long as they fail."""

import itertools

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array
from dxnb.generate.batch import SearchBatch, gathered, padded, subset
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.step_rules import StepRule

# The shares of the way at which 12 halvings can end, if they stop within a sixteenth of the distance that is left.
_OCTAVES = np.arange(16, 31) / 2 ** np.arange(12, 4, -1)[:, None]
_SHARES = np.concatenate([np.arange(16) / 2**12, _OCTAVES.ravel(), [1]], dtype=np.float32)


def shrunk(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator) -> tuple[Array, Array, Array]:
    """Gives the nearest inputs on the way back that still fail, their outputs, and "allowed".

    Each lies between a share that passes and one that fails, until those are neighbours. It ends where bisection would,
    in about half as many passes, because the models' clearance at the two ends shows where to try.
    """
    inputs, outputs, allowed = map(xp.to_numpy, (rows["candidate"], rows["outputs"], rows["allowed"]))
    passing, failing = np.zeros(len(inputs), np.int64), np.full(len(inputs), len(_SHARES) - 1)
    at_passing, at_failing = xp.to_numpy(rows["seed_clearance"]), xp.to_numpy(rows["clearance"])
    needed = subset(rows, "seeds", "x", "labels", "target", "neurons")
    for n_rounds in itertools.count():
        if not len(at := np.flatnonzero(failing - passing > 1)):
            break
        owners, places = _to_try(passing[at], failing[at], at_passing[at], at_failing[at], n_rounds)
        owners, places = padded(at[owners]), padded(places)
        tried = evaluated(gathered(needed, owners), step_rule, evaluator, _SHARES[places])
        met, clearance = xp.to_numpy(tried["goal_met"]), xp.to_numpy(tried["clearance"])
        np.minimum.at(failing, owners[met], places[met])
        np.maximum.at(passing, owners[is_below := places < failing[owners]], places[is_below])
        is_failing, is_passing = places == failing[owners], places == passing[owners]
        for best, new in ((inputs, tried["candidate"]), (outputs, tried["outputs"]), (allowed, tried["allowed"])):
            best[owners[is_failing]] = xp.view(new)[is_failing]
        at_failing[owners[is_failing]], at_passing[owners[is_passing]] = clearance[is_failing], clearance[is_passing]
    return inputs, outputs, allowed


def _to_try(passing: Array, failing: Array, at_passing: Array, at_failing: Array, n_rounds: int) -> tuple[Array, Array]:
    """Rows, and places in `_SHARES`: first past where the clearance would run out, and later on both sides of that."""
    low, high = _SHARES[passing], _SHARES[failing]
    with np.errstate(all="ignore"):
        ways = np.where((at_passing > 0) & (at_failing <= 0), at_passing / (at_passing - at_failing), np.inf)
    is_known = (way := np.nan_to_num(ways, nan=2).min(1)) <= 1
    beyond = np.searchsorted(_SHARES, low + np.minimum(way, 1) * (high - low))
    middle = np.searchsorted(_SHARES, (low + high) / 2)
    choices = [beyond, beyond - 1, middle][: n_rounds + 1]  # Halving ends a search whose guesses are poor.
    places = np.clip(np.where(is_known, choices, middle), passing + 1, failing - 1)
    rows, places = np.divmod(np.unique(np.arange(len(passing)) * len(_SHARES) + places), len(_SHARES))
    return rows, places


def evaluated(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator, share: Array | None = None) -> SearchBatch:
    """The row "x", or a share of the way to it, brought inside the constraint and onto the grid; and the verdict."""
    share = np.ones(len(rows["x"]), np.float32) if share is None else share
    placed = step_rule.place({"seeds": rows["seeds"], "x": rows["x"], "share": share})
    return placed | evaluator.evaluate({**rows, **placed})
