"""Score a model on held-out inputs, the same way each time."""

from typing import Any

import numpy as np

from dxnb.coverage.report import plural
from dxnb.errors import Error
from dxnb.generate import tasks
from dxnb.generate.attacking import attack
from dxnb.generate.constraints import Ball
from dxnb.generate.suite import Suite
from dxnb.model import fingerprints
from dxnb.model.runtime import Array
from dxnb.repair.examples import Examples
from dxnb.repair.judge import Judge
from dxnb.repair.scorecard import Scores
from dxnb.repair.searching import Searcher


class Exam:
    def __init__(
        self,
        test: Examples,
        suite: Suite,
        task: tasks.Task,
        search: Searcher,
        ball: Ball | None,
        shared: dict[str, Any],
        n_seeds: int,
    ) -> None:
        """`shared` holds the arguments of any search."""
        self.task, self.search = task, search
        self._attack: dict[str, Any] | None = ball and {
            "eps": ball.eps,
            "norm": ball.norm,
            "domain": suite.domain,
            **shared,
        }
        is_seed = _is_among(test.x, suite)
        if is_seed.all():
            raise Error("holdout= holds only the suite's seeds, whose findings are trained on. Pass other inputs.")
        count = int(is_seed.sum())
        self.notes = [f"The scores leave out {plural(count, 'held-out input')} with findings in the suite."] * bool(
            count
        )
        self._x, self._labels, self._kept = test.x, test.labels(task), np.flatnonzero(~is_seed)
        inside = self._kept[suite._space.holds(test.x)[self._kept]]
        self._seeds = np.sort(np.random.default_rng(shared["seed"]).permutation(inside)[:n_seeds])
        self.settings = {"n_inputs": len(self._kept), "n_seeds": len(self._seeds), "task": tasks.to_json(task)}
        self.settings |= {"ball": ball and ball._to_json()}

    def scores(self, judge: Judge) -> Scores:
        accuracy = 1 - judge.is_wrong(judge.outputs(self._x), self._labels)[self._kept].mean()
        seeds = judge.model, self._x[self._seeds], self._labels[self._seeds]
        searched = self.search(*seeds)
        attacked = attack(*seeds, **self._attack) if self._attack else searched
        return Scores(float(accuracy), float(survives(attacked).mean()), len(searched) / len(self._seeds))


def survives(suite: Suite) -> Array:
    return ~np.isin(suite.outcomes, ("found", "already_fails"))


def _is_among(x: Array, suite: Suite) -> Array:
    seen = {fingerprints.digest([row + 0.0]) for row in suite.seeds}
    space = suite._space
    return np.array([fingerprints.digest([space.admitted(row) + 0.0]) in seen for row in x])
