"""The host's side of TKNP: empty the device's ring of hashes into a set."""

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Variable
from dxnb.coverage.criteria.tknp import NO_PATTERN, RING_LENGTH


class PatternSet:
    """The distinct hashes that have been read from the ring so far."""

    def __init__(self, ring: Variable) -> None:
        self._ring = ring
        self._n_drained = 0
        self.hashes: Array = np.empty(0, np.int64)  # Sorted, and replaced rather than changed.
        self.n_lost = 0

    def drain(self, n_inputs: int) -> None:
        if n_inputs <= self._n_drained:
            return
        start = max(self._n_drained, n_inputs - RING_LENGTH)
        fresh = np.unique(xp.to_numpy(xp.take(self._ring, np.arange(start, n_inputs) % RING_LENGTH)))
        fresh = fresh[fresh != NO_PATTERN]
        places = np.searchsorted(self.hashes, fresh)
        is_new = places == np.searchsorted(self.hashes, fresh, side="right")
        if is_new.any():
            self.hashes = np.insert(self.hashes, places[is_new], fresh[is_new])
        self.n_lost, self._n_drained = self.n_lost + start - self._n_drained, n_inputs
