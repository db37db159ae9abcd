"""What is done for seeds as they leave the batch: a last sweep for some, and shrinking for the findings."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Rows
from dxnb.data.space import per_row
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.goals.base import AIM
from dxnb.generate.state import gathered
from dxnb.generate.step_rules import StepRule

_PRECISION = 1 / 16  # Of the distance that is left.
_MOST_HALVINGS = 12


def shrunk(rows: Rows, step_rule: StepRule, evaluator: Evaluator) -> list[Array]:
    """Bisect the way back to the seed. Gives "candidate", "outputs" and "allowed" of the nearest inputs that still fail."""
    best = {name: xp.to_numpy(rows[name]) for name in ("candidate", "outputs", "allowed")}
    inputs = best["candidate"]
    passing, failing = np.zeros(len(inputs), np.float32), np.ones(len(inputs), np.float32)
    for _ in range(_MOST_HALVINGS):
        if not len(at := np.flatnonzero(failing - passing > _PRECISION * failing)):
            break
        share = (passing[at] + failing[at]) / 2
        tried = evaluated(rows if len(at) == len(inputs) else gathered(rows, at), step_rule, evaluator, share)
        met = xp.to_numpy(tried["goal_met"])
        for name, part in best.items():
            part[at[met]] = xp.to_numpy(tried[name])[met]
        failing[at[met]], passing[at[~met]] = share[met], share[~met]
    return list(best.values())


def swept(rows: Rows, step_rule: StepRule, evaluator: Evaluator, batch_size: int) -> tuple[Array, Array]:
    """For each seed: does one of the constraint's offsets make it fail, and the first that does."""
    offsets = step_rule.constraint._sweep(step_rule.space)
    found, first = np.zeros(len(rows["seeds"]), bool), np.zeros(len(rows["seeds"]))
    while len(offsets) and len(waiting := np.flatnonzero(~found)):
        these, offsets = np.split(offsets, [max(1, batch_size // len(waiting))])
        tried = gathered({name: rows[name] for name in ("seeds", *AIM)}, np.repeat(waiting, len(these)))
        met = xp.to_numpy(offset_by(tried, np.tile(these, len(waiting)), step_rule, evaluator)["goal_met"]).reshape(
            len(waiting), -1
        )
        found[waiting], first[waiting] = met.any(1), these[met.argmax(1)]
    return found, first


def offset_by(rows: Rows, offsets: Array, step_rule: StepRule, evaluator: Evaluator) -> Rows:
    seeds = rows["seeds"]
    return evaluated({**rows, "x": seeds + per_row(step_rule.space.tensor(offsets), seeds)}, step_rule, evaluator)


def evaluated(rows: Rows, step_rule: StepRule, evaluator: Evaluator, share: Array | None = None) -> Rows:
    """The row "x", or a share of the way to it, brought inside the constraint and onto the grid; and the verdict."""
    share = np.ones(len(rows["x"]), np.float32) if share is None else share
    placed = step_rule.place({"seeds": rows["seeds"], "x": rows["x"], "share": share})
    return placed | evaluator.evaluate({**rows, **placed})
