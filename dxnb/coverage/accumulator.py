"""One measurement under way: its variables, and how to read them into a result."""

from collections.abc import Callable

import numpy as np

from dxnb.backends.base import xp
from dxnb.coverage.collector import Collector, allocate, initial_value
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.criteria.tknp import RING_LENGTH
from dxnb.coverage.data import CoverageData, Provenance
from dxnb.coverage.hits import BitHits, Hits, PatternHits
from dxnb.coverage.patterns import PatternSet
from dxnb.coverage.profile_result import Profile

_CURVE_POINTS = 512
# The curve is sampled each time the number of batches has grown by this much: less often where counting is slow.
_CURVE_GROWTH = 0.35
_LARGE_STATE, _LARGE_STATE_GROWTH = 2**24, 1.5


class Accumulator:
    """The device's variables for one measurement, with its growth curve and its patterns on the host."""

    def __init__(
        self, collector: Collector, profile: Profile | None, catch_up: Callable[[], None] = lambda: None
    ) -> None:
        """`catch_up` brings the variables up to date before they are read."""
        self._catch_up = catch_up
        self.collector = collector
        self.profile = profile
        self._blueprint = collector.blueprint(profile)
        self.variables = allocate(collector.backend, self._blueprint)
        n_flags = collector.layout.size * max(criterion._slots for criterion in collector.criteria)
        self._growth = _LARGE_STATE_GROWTH if n_flags > _LARGE_STATE else _CURVE_GROWTH
        self._start()

    def _start(self) -> None:
        states = self.collector.states(self.variables)
        self._patterns = {c: PatternSet(state["ring"]) for c, state in states if c._counts_patterns}
        self._curve: list[list[int]] = [[0] * (1 + len(states))]
        self._n_batches = self._sampled_at = 0
        self._next_sample = 1

    def reset(self) -> None:
        """Keeps the same variables, since traced graphs hold on to them."""
        self._catch_up()
        for variables, part in zip(self.variables, self._blueprint, strict=True):
            for name, item in part.items():
                xp.assign(variables[name], initial_value(self.collector.backend, item))
        self._start()

    @property
    def n_inputs(self) -> int:
        """As of the last sample."""
        return self._curve[-1][0]

    def expect_new_batch_size(self) -> None:
        self._next_sample = min(self._next_sample, self._n_batches + 2)

    def after_batch(self) -> None:
        """Now and then, take a point for the curve and empty the rings. Most batches never wait for the device."""
        self._n_batches += 1
        if self._n_batches >= self._next_sample:
            before, n_batches = self.n_inputs, self._n_batches - self._sampled_at
            self.sample()
            until_ring_is_at_risk = RING_LENGTH // 4 * n_batches // max(1, self.n_inputs - before)
            self._next_sample = self._n_batches + min(int(self._n_batches * self._growth), until_ring_is_at_risk)

    def sample(self) -> dict[Criterion, int]:
        self._catch_up()
        n_inputs, *hits = xp.to_numpy(self.collector.counts(self.variables)).tolist()
        for patterns in self._patterns.values():
            patterns.drain(n_inputs)
        counts = {
            c: len(self._patterns[c].hashes) if c._counts_patterns else hits.pop(0) for c in self.collector.criteria
        }
        self._sampled_at = self._n_batches
        if n_inputs > self.n_inputs:
            self._curve.append([n_inputs, *counts.values()])
        if len(self._curve) > _CURVE_POINTS:
            self._curve = _thinned(self._curve)
        return counts

    def result(self, weights: str, *, complete: bool = True, n_training: int = 0) -> CoverageData:
        self.sample()
        layout, shared = self.collector.layout, self.variables[0]
        hits: dict[Criterion, Hits] = {}
        for criterion, state in self.collector.states(self.variables):
            if criterion._counts_patterns:
                hits[criterion] = PatternHits(self._patterns[criterion].hashes)
            else:
                flags = xp.view(criterion._reached(state, layout))
                bits = np.packbits(flags.reshape(layout.size, criterion._slots), axis=1)
                hits[criterion] = BitHits(bits, criterion._slots)
        provenance = Provenance(
            weights=weights,
            n_inputs=self.n_inputs,
            n_training=n_training,
            n_not_finite=int(xp.to_numpy(shared["n_unsound"])),
            n_patterns_lost=max((patterns.n_lost for patterns in self._patterns.values()), default=0),
            complete=complete,
        )
        seen = np.stack([xp.to_numpy(shared["lowest"]), xp.to_numpy(shared["highest"])])
        return CoverageData(layout, hits, provenance, self.profile, seen, np.array(self._curve, np.int64))


def _thinned(curve: list[list[int]]) -> list[list[int]]:
    """Half of the points, spread evenly along the inputs, with both ends kept."""
    inputs = [point[0] for point in curve]
    kept = np.unique(np.searchsorted(inputs, np.linspace(0, inputs[-1], _CURVE_POINTS // 2)))
    return [curve[index] for index in kept]
