"""What is done for seeds as they leave the batch: a last sweep for some, and shrinking for the findings."""

import numpy as np

from dxnb.generate.goals import AIM, Examiner
from dxnb.generate.movers import Mover
from dxnb.generate.space import per_row
from dxnb.model.graphs import Rows, gathered
from dxnb.model.runtime import Array, tf

_HALVINGS = 5


def shrunk(rows: Rows, mover: Mover, examiner: Examiner) -> Rows:
    """Halve the way back to the seed again and again, and keep the nearest input that still fails."""
    best = {name: rows[name] for name in ("shown", "outputs")}
    failing = tf.ones(len(rows["x"]))
    passing = tf.zeros_like(failing)
    for _ in range(_HALVINGS):
        share = (passing + failing) / 2
        tried = mover.place({"seeds": rows["seeds"], "x": rows["x"], "share": share})
        tried |= examiner.judge({**rows, **tried})
        met = tried["met"]
        best = {name: tf.where(per_row(met, kept), tried[name], kept) for name, kept in best.items()}
        failing, passing = tf.where(met, share, failing), tf.where(met, passing, share)
    return best


def swept(rows: Rows, mover: Mover, examiner: Examiner, batch_size: int) -> tuple[Array, Array]:
    """For each seed: does one of the constraint's offsets make it fail, and the first that does."""
    offsets = mover.constraint._sweep(mover.space)
    found, first = np.zeros(len(rows["seeds"]), bool), np.zeros(len(rows["seeds"]))
    while len(offsets) and len(waiting := np.flatnonzero(~found)):
        these, offsets = np.split(offsets, [max(1, batch_size // len(waiting))])
        tried = gathered({name: rows[name] for name in ("seeds", *AIM)}, np.repeat(waiting, len(these)))
        met = offset_by(tried, np.tile(these, len(waiting)), mover, examiner)["met"].numpy().reshape(len(waiting), -1)
        found[waiting], first[waiting] = met.any(1), these[met.argmax(1)]
    return found, first


def offset_by(rows: Rows, offsets: Array, mover: Mover, examiner: Examiner) -> Rows:
    seeds = rows["seeds"]
    return judged({**rows, "x": seeds + per_row(mover.space.tensor(offsets), seeds)}, mover, examiner)


def judged(rows: Rows, mover: Mover, examiner: Examiner) -> Rows:
    """The row "x", brought inside the constraint and onto the grid, and the verdict on that."""
    placed = mover.place({"seeds": rows["seeds"], "x": rows["x"], "share": tf.ones(len(rows["x"]))})
    return placed | examiner.judge({**rows, **placed})
