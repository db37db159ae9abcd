"""What a guided search hands back for a seed whose steps run out: the failure that covered most of its neurons."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Tensor
from dxnb.data.space import per_row
from dxnb.generate.batch import SearchBatch, subset


class Fallback(NamedTuple):
    """The batch's "fallback"."""

    rows: SearchBatch  # Its "neurons" are those that it covers, with -1 for the others.
    n_covered: Tensor  # -1 until the seed has failed.


def blank(rows: SearchBatch, n_models: int, width: int) -> Fallback:
    count = len(rows["seeds"])
    none, outputs = np.full((count, n_models), -1), np.zeros((count, n_models, width), np.float32)
    on_host = Fallback({**_kept(rows), "outputs": outputs, "neurons": none}, none[:, 0])
    on_device: Fallback = nests.map_structure(lambda part: xp.asarray(part, like=rows["seeds"]), on_host)
    return on_device


def updated(rows: SearchBatch, neurons: Tensor) -> Fallback:
    """After an evaluation. Of two that cover as many, the earlier stays."""
    covered = xp.where(rows["covers"], neurons, np.int64(-1))
    latest = Fallback({**_kept(rows), "neurons": covered}, xp.count_nonzero(rows["covers"], 1))
    is_better = rows["fails"] & (latest.n_covered > rows["fallback"].n_covered)
    best: Fallback = nests.map_structure(
        lambda new, old: xp.where(per_row(is_better, new), new, old), latest, rows["fallback"]
    )
    return best


def _kept(rows: SearchBatch) -> SearchBatch:
    return subset(rows, "x", "candidate", "outputs", "allowed", "step_state")
