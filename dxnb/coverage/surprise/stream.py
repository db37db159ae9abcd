"""Surprise under a monitor: counts and the latest scores on the device, and the oddest recent inputs on the host."""

from typing import Any

import numpy as np

from dxnb.backends.base import Backend, adapt, xp
from dxnb.core import nests
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model
from dxnb.coverage.collector import allocate
from dxnb.coverage.surprise import cases, verdict
from dxnb.coverage.surprise.cases import Candidate
from dxnb.coverage.surprise.features import WIDTH
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.rows import shown_rows
from dxnb.coverage.surprise.scoring import Scoring, score
from dxnb.data import batches
from dxnb.model.activations import Activations

MOST_LATEST = 10_000
# Calls of fewer inputs than the first say little alone, so they are pooled up to the second.
SMALL_CALL, POOLED = 50, 200
_NOT_KEPT = (
    "A monitor keeps no input that came from a dataset or through your own compiled function. To see the oddest, "
    "pass the inputs to dxnb.surprise."
)


class Ring:
    """On the device: a tally of all the inputs so far, and the scores and features of the latest."""

    def __init__(self, backend: Backend, scoring: Scoring) -> None:
        self.scoring, self._metric, n_layers = scoring, scoring.metric_on(backend), len(scoring.keys)
        blueprint: dict[str, Any] = {
            "counts": np.zeros(1 + len(scoring.bars) + n_layers, np.int64),  # The inputs, and then their tally.
            "scores": np.zeros((MOST_LATEST, n_layers), np.float32),
            "features": np.zeros((MOST_LATEST, n_layers, WIDTH), np.float32),
        }
        self._state = allocate(backend, [blueprint])[0]

    def update(self, activations: Activations) -> None:
        by_layer, features = score(self.scoring.spans, activations, self._metric)
        state, length = self._state, xp.length(by_layer)
        # Taken and not sliced: TensorFlow's optimiser reads a slice of a stack as one of a shape, and logs an error.
        rows = xp.arange(length, like=by_layer)[-MOST_LATEST:]
        places = (state["counts"][0] + rows) % MOST_LATEST
        xp.scatter(state["scores"], places, xp.take(by_layer, rows))
        xp.scatter(state["features"], places, xp.take(features, rows))
        xp.assign_add(
            state["counts"], xp.concat([xp.reshape(length, [1]), verdict.tally(by_layer, self.scoring.bars, xp)], 0)
        )

    def counts(self) -> Array:
        return xp.to_numpy(self._state["counts"])

    def read(self, name: str, places: Array) -> Array:
        """The "scores" or "features" of some of the latest inputs, by their places among all."""
        return xp.to_numpy(xp.take(self._state[name], places % MOST_LATEST))


class Stream:
    """On the host: what a monitor knows of surprise. Its memory does not grow with the inputs."""

    def __init__(self, ring: Ring) -> None:
        self._ring: Ring | None = ring
        self._scoring = ring.scoring
        self.reset()

    def reset(self) -> None:
        self._forget_latest()
        self._counts_at_reset = self._ring.counts() if self._ring else np.zeros(1, np.int64)
        self._counts_at: dict[str, Array] = {}  # At the last point of each kind.
        self._told_at = -POOLED

    def release(self) -> None:
        """Let go of the device. The latest result stays."""
        self._ring = None

    def _forget_latest(self) -> None:
        self._scores = np.zeros((0, len(self._scoring.keys)), np.float32)
        self._candidates: list[Candidate] = []
        self._end = self._n_in_call = 0
        self._result: Surprise | None = None

    def mark(self, kind: str, model: Model | None, x: Any, *, is_valid: bool) -> verdict.Verdict | None:
        """The verdict on the inputs since the last point of this kind. `x` may hold them, in their order."""
        assert self._ring is not None
        counts = self._ring.counts()
        added, self._counts_at[kind] = counts - self._counts_at.get(kind, self._counts_at_reset), counts
        n_new = int(added[0])
        if not (is_valid and n_new):
            if kind == "call":
                self._forget_latest()
            return None
        if kind == "call":
            self._take_in(self._ring, int(counts[0]), n_new, model, x)
        return self._scoring.verdict(n_new, added[1:])

    def _take_in(self, ring: Ring, end: int, n_new: int, model: Model | None, x: Any) -> None:
        start = end - min(n_new, MOST_LATEST)
        by_layer = ring.read("scores", np.arange(start, end))
        scores = by_layer.max(1)
        # A pool may come to hold only a call's last few inputs, so any of them may yet be the oddest.
        places = np.arange(n_new) if n_new < SMALL_CALL else np.sort(cases.highest(scores))
        inputs = _read_again(model, x, n_new, n_new - len(scores) + places)
        found = cases.candidates(start, places, scores[places], ring.read("features", start + places), inputs)
        if n_new < SMALL_CALL and self._n_in_call < SMALL_CALL:
            by_layer = np.concatenate([self._scores, by_layer])[-POOLED:]
            found = _in_the_running([it for it in self._candidates if it.place >= end - len(by_layer)] + found)
        self._scores, self._candidates, self._end, self._n_in_call, self._result = by_layer, found, end, n_new, None

    def latest(self) -> Surprise | None:
        if self._result is None and len(self._scores):
            start = self._end - len(self._scores)
            found = [it._replace(place=it.place - start) for it in self._candidates]
            notes = [_NOT_KEPT] if any(it.x is None for it in found) else []
            if self._n_in_call > len(self._scores):
                notes.append(f"These are the last {len(self._scores):,} of the call's {self._n_in_call:,} inputs.")
            self._result = self._scoring.result(self._scores, found, notes)
        return self._result

    def drift_to_tell(self) -> Surprise | None:
        """The latest inputs, if they have drifted. None while some of them have been told of."""
        is_told = self._end - len(self._scores) < self._told_at
        if is_told or not len(self._scores):
            return None
        counts = verdict.tally(self._scores, self._scoring.bars, np)
        if not self._scoring.verdict(len(self._scores), counts).drifted:
            return None
        return self.latest()

    def pass_over_latest(self) -> None:
        """Do not tell of any inputs so far."""
        self._told_at = self._end


def _in_the_running(found: list[Candidate]) -> list[Candidate]:
    """Without those that enough later inputs beat: they leave the pool first, so they can never be the oddest."""
    scores = np.array([it.score for it in found])
    n_beaten_by = np.triu(scores[None] > scores[:, None]).sum(1)
    return [it for it, count in zip(found, n_beaten_by, strict=True) if count < cases.N_CASES]


def _read_again(model: Model | None, x: Any, n_inputs: int, places: Array) -> list[Array]:
    """Empty unless `x` is arrays of just the call's inputs. Reading a dataset would change its shuffling."""
    if x is None or model is None or batches.is_stream(x):
        return []
    try:
        whole = adapt(model).arranged(batches.sliceable(x))
        is_whole = all(part is None or part.shape[0] == n_inputs for part in nests.flatten(whole))
        return shown_rows(whole, places) if is_whole else []
    except Error:
        return []
