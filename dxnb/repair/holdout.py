"""Score a model on held-out inputs, the same way each time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dxnb.core.digest import digest
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array
from dxnb.data.labelled import Examples
from dxnb.data.space import Space
from dxnb.evaluate.survival import survivors
from dxnb.generate.attack import attack
from dxnb.generate.constraints import Ball
from dxnb.generate.suite import Suite
from dxnb.model import tasks
from dxnb.model.group import ModelGroup
from dxnb.model.predictor import Predictor
from dxnb.repair.fresh_search import Searcher
from dxnb.repair.retrain_result import Scores


class HoldoutScorer:
    """Gives a model's accuracy, robust accuracy and fresh findings on the held-out set."""

    def __init__(
        self,
        train: Examples,
        test: Examples,
        suite: Suite,
        model_group: ModelGroup,
        search: Searcher,
        ball: Ball | None,
        shared: dict[str, Any],
        n_seeds: int,
    ) -> None:
        """`shared` holds the arguments of any search, with its domain."""
        self.model_group, self.search, task = model_group, search, model_group.task
        self._ball = ball
        self._shared = shared
        self.space = space = Space.of(shared["domain"], suite._data.space.shape, suite._data.space.dtype)
        known = {*_digests(suite._data.findings.seeds, space), *(_digests(train.x, space) if train.seeds else ())}
        is_known = np.array([fingerprint in known for fingerprint in _digests(test.x, space)])
        if is_known.all():
            raise Error("holdout= holds only the suite's seeds and training inputs, which are trained on. Pass others.")
        self.notes: list[str] = []
        if count := int(is_known.sum()):
            self.notes.append(f"The scores leave out {plural(count, 'held-out input')} found in x_train or the suite.")
        self._x, self._labels, self._kept = test.x, model_group.labels_of(test), np.flatnonzero(~is_known)
        inside = self._kept[space.holds(test.x)[self._kept]]
        self._seeds = np.sort(np.random.default_rng(shared["seed"]).permutation(inside)[:n_seeds])
        self.settings = {"n_inputs": len(self._kept), "n_seeds": len(self._seeds), "task": tasks.to_json(task)}
        self.settings |= {"ball": ball and ball._to_json()}

    def scores(self, predictor: Predictor, name: str) -> Scores:
        is_right = ~predictor.is_wrong(outputs := predictor.outputs(self._x), self._labels)
        x, y = self._x[self._seeds], self._labels[self._seeds]
        searched = self.search(predictor.model, x, y)
        attacked = attack(predictor.model, x, y, **self._ball._settings(), **self._shared) if self._ball else searched
        flags, notes = survivors(attacked, is_right[self._seeds])
        notes += predictor.notes_on(outputs, "which count as wrong")
        self.notes += [f"{name.capitalize()}: {note}" for note in notes]
        return Scores(float(is_right[self._kept].mean()), float(flags.mean()), len(searched) / len(self._seeds))


def _digests(x: Array, space: Space) -> Iterator[str]:
    """Of each input as a search holds it. None is clipped, which would make it another. Adding 0 turns -0 into 0."""
    for piece in np.array_split(x, 1 + x.size // 2**22):
        held = np.where(space.is_outside(piece), piece, space.admitted(piece)).astype(space.dtype)
        yield from (digest([row]) for row in held + 0.0)
