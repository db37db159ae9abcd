"""What is done for seeds as they leave the batch: a last sweep for some, and shrinking for the findings."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array
from dxnb.data.space import per_row
from dxnb.generate.batch import SearchBatch, gathered, subset
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.step_rules import StepRule

_PRECISION = 1 / 16  # Of the distance that is left.
_MOST_HALVINGS = 12


def shrunk(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator) -> tuple[Array, Array, Array]:
    """Bisect the way back to the seed. Gives the nearest inputs that still fail, their outputs, and "allowed"."""
    inputs, outputs, allowed = map(xp.to_numpy, (rows["candidate"], rows["outputs"], rows["allowed"]))
    passing, failing = np.zeros(len(inputs), np.float32), np.ones(len(inputs), np.float32)
    for _ in range(_MOST_HALVINGS):
        if not len(at := np.flatnonzero(failing - passing > _PRECISION * failing)):
            break
        share = (passing[at] + failing[at]) / 2
        tried = evaluated(rows if len(at) == len(inputs) else gathered(rows, at), step_rule, evaluator, share)
        met = xp.to_numpy(tried["goal_met"])
        for best, new in ((inputs, tried["candidate"]), (outputs, tried["outputs"]), (allowed, tried["allowed"])):
            best[at[met]] = xp.to_numpy(new)[met]
        failing[at[met]], passing[at[~met]] = share[met], share[~met]
    return inputs, outputs, allowed


def swept(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator, batch_size: int) -> tuple[Array, Array]:
    """For each seed: does one of the constraint's offsets make it fail, and the first that does."""
    offsets = step_rule.constraint._sweep(step_rule.space)
    found, first = np.zeros(len(rows["seeds"]), bool), np.zeros(len(rows["seeds"]))
    while len(offsets) and len(waiting := np.flatnonzero(~found)):
        these, offsets = np.split(offsets, [max(1, batch_size // len(waiting))])
        tried = gathered(subset(rows, "seeds", "labels", "target"), np.repeat(waiting, len(these)))
        met = xp.to_numpy(offset_by(tried, np.tile(these, len(waiting)), step_rule, evaluator)["goal_met"]).reshape(
            len(waiting), -1
        )
        found[waiting], first[waiting] = met.any(1), these[met.argmax(1)]
    return found, first


def offset_by(rows: SearchBatch, offsets: Array, step_rule: StepRule, evaluator: Evaluator) -> SearchBatch:
    seeds = rows["seeds"]
    return evaluated({**rows, "x": seeds + per_row(step_rule.space.tensor(offsets), seeds)}, step_rule, evaluator)


def evaluated(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator, share: Array | None = None) -> SearchBatch:
    """The row "x", or a share of the way to it, brought inside the constraint and onto the grid; and the verdict."""
    share = np.ones(len(rows["x"]), np.float32) if share is None else share
    placed = step_rule.place({"seeds": rows["seeds"], "x": rows["x"], "share": share})
    return placed | evaluator.evaluate({**rows, **placed})
