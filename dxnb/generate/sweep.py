"""The search under `Lighting`, which has one dimension: follow the gradient until that goes in circles, then sweep."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import feature_axes, per_row
from dxnb.generate import shrink
from dxnb.generate.batch import SearchBatch, gathered, padded, subset
from dxnb.generate.evaluator import Evaluator
from dxnb.generate.step_rules import Generators, StepRule

_N_COARSE, _WIDEST_STRIDE = 8, 16  # The offsets that are tried first: at least so many each way, and so close.
_CAUTION = (
    2  # Between two of them, the clearance may fall so many times as steeply as it does anywhere from one to one.
)


class Trail(NamedTuple):
    """A `LineRule`'s "step_state"."""

    previous: Tensor  # The iterate before this one.
    is_back: Tensor  # Is this one where the seed has been before?


class LineRule(StepRule):
    """Steps of one length along one line. A seed that comes back to an earlier place would do so for ever."""

    def initial_state(self, seeds: Array, labels: Array, generators: Generators) -> SearchBatch:
        return {"step_state": Trail(np.full_like(seeds, np.inf), np.zeros(len(seeds), bool))}

    def is_spent(self, rows: SearchBatch, lambda2: float) -> Array | bool:
        return not lambda2 and xp.to_numpy(rows["step_state"].is_back)  # Another neuron may lead elsewhere.

    def _stepped(self, rows: SearchBatch) -> SearchBatch:
        x = super()._stepped(rows)["x"]
        earlier = rows["x"], rows["step_state"].previous
        stays, returns = (xp.all(self.space.close(x, it), feature_axes(x)) for it in earlier)
        return {"x": x, "step_state": Trail(rows["x"], stays | returns)}


def swept(rows: SearchBatch, step_rule: StepRule, evaluator: Evaluator, batch_size: int) -> tuple[Array, Array]:
    """For each seed: does one of the constraint's offsets make it fail, and the least that does.

    A few offsets are tried first. The stretch between two is then halved, unless the models are clear of a failure at
    both ends. Where the goal cannot say how clear they are, that comes to every offset.
    """
    sizes, count = step_rule.constraint._sweep(step_rule.space), len(rows["seeds"])
    if not (most := len(sizes)):
        return np.zeros(count, bool), np.zeros(count)
    offsets = np.concatenate([-sizes[::-1], [0], sizes])
    rank = 2 * np.abs(places := np.arange(-most, most + 1)) + (places < 0)  # From the least, brighter before darker.
    clearance = np.full((count, len(offsets), rows["seed_clearance"].shape[1]), np.nan, np.float32)
    clearance[:, most] = xp.to_numpy(rows["seed_clearance"])
    first_failing, needed = np.full(count, rank.max() + 1), subset(rows, "seeds", "labels", "target")

    def attempt(owners: Array, at: Array) -> None:
        for start in range(0, len(owners), batch_size):
            some = padded(np.arange(start, min(start + batch_size, len(owners))))
            tried = offset_by(gathered(needed, owners[some]), offsets[at[some]], step_rule, evaluator)
            clearance[owners[some], at[some]], failed = (
                xp.to_numpy(tried["clearance"]),
                some[xp.to_numpy(tried["goal_met"])],
            )
            np.minimum.at(first_failing, owners[failed], rank[at[failed]])

    coarse = np.rint(np.linspace(0, most, 1 + max(min(most, _N_COARSE), -(-most // _WIDEST_STRIDE)))).astype(int)
    ends = most + np.concatenate([-coarse[:0:-1], coarse])
    attempt(np.repeat(np.arange(count), len(ends) - 1), np.tile(ends[ends != most], count))
    with np.errstate(invalid="ignore"):
        slopes = _CAUTION * (np.abs(np.diff(clearance[:, ends], axis=1)) / np.diff(ends)[:, None]).max(1)
        owners, low, high = (
            np.repeat(np.arange(count), len(ends) - 1),
            np.tile(ends[:-1], count),
            np.tile(ends[1:], count),
        )
        while True:
            at_low, at_high = clearance[owners, low], clearance[owners, high]
            is_clear = (at_low + at_high > slopes[owners] * (high - low)[:, None]) & (np.minimum(at_low, at_high) > 0)
            is_open = (high - low > 1) & ~is_clear.all(1) & (np.minimum(rank[low], rank[high]) < first_failing[owners])
            if not is_open.any():
                break
            owners, low, high = owners[is_open], low[is_open], high[is_open]
            attempt(owners, middle := (low + high) // 2)
            owners, low, high = np.tile(owners, 2), np.append(low, middle), np.append(middle, high)
    found = first_failing <= rank.max()
    return found, np.where(found, offsets[(rank == first_failing[:, None]).argmax(1)], 0)


def offset_by(rows: SearchBatch, offsets: Array, step_rule: StepRule, evaluator: Evaluator) -> SearchBatch:
    seeds = rows["seeds"]
    x = seeds + per_row(step_rule.space.tensor(offsets), seeds)
    return shrink.evaluated({**rows, "x": x}, step_rule, evaluator)
