"""The Jacobian saliency map attack (Papernot et al.): raise two values at a time."""

import math

from dxnb.backends.base import xp
from dxnb.core.types import Tensor
from dxnb.generate.batch import SearchBatch
from dxnb.generate.step_rules import StepRule


class SalientPair(StepRule):
    """On probabilities, what the target class gains the others lose, so the most salient pair is the two values
    with the largest gradient."""

    def _direction(self, rows: SearchBatch) -> Tensor:
        x, size = rows["x"], math.prod(self.space.shape)
        has_room = x < self.space.tensor(self.space.high)
        gains = xp.where(has_room, rows["gradient"] * self.space.tensor(self.step), self.space.tensor(-math.inf))
        pair = xp.top_k(xp.reshape(gains, [-1, size]), min(2, size))[1]
        return xp.reshape(xp.sum(xp.one_hot(pair, size, dtype=x.dtype), 1), [-1, *self.space.shape])
