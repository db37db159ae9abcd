"""Run the models on a search's candidates, for a verdict and a gradient."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Rows, Tensor
from dxnb.data.space import feature_axes
from dxnb.generate.goals.base import AIM, Goal
from dxnb.model import group
from dxnb.model.activations import HookPlan
from dxnb.model.batch_splitter import BatchSplitter, explained


class Evaluator:
    def __init__(self, goal: Goal, plans: Sequence[HookPlan]) -> None:
        self._goal, self._plans = goal, plans
        self._graphs: dict[str, Callable[..., Rows]] = {}
        self._splitter = BatchSplitter()

    def evaluate_with_gradient(self, rows: Rows, lambda1: float, lambda2: float) -> Rows:
        """One pass forward and back: the verdict on each input shown, and the gradient for its next step."""
        wanted = ("candidate", "fresh", *AIM, *(["neurons"] if lambda2 else []), *filter(self._goal.reads, rows))
        weights = np.array([lambda1, lambda2], np.float32)
        return self._run("steered" if lambda2 else "plain", {name: rows[name] for name in wanted}, weights)

    def evaluate(self, rows: Rows) -> Rows:
        return self._run("judging", {name: rows[name] for name in ("candidate", *AIM)})

    def _run(self, kind: str, rows: Rows, *shared: Tensor) -> Rows:
        goal, plans = self._goal, self._plans if kind == "steered" else ()
        if kind not in self._graphs:
            function = (
                functools.partial(_evaluate, goal)
                if kind == "judging"
                else functools.partial(_evaluate_with_gradient, goal, plans)
            )
            key = goal.key and (kind, goal.key, tuple(plan.layout for plan in plans))
            self._graphs[kind] = group.kept(goal.runners, key, lambda: group.compiled(goal.runners, function, pad=True))
        return in_parts(self._splitter, lambda some: self._graphs[kind](some, *shared), rows)


def in_parts(splitter: BatchSplitter, graph: Callable[[Rows], Rows], rows: Rows) -> Rows:
    """Run the models on a search's rows: all at once, unless they do not fit."""
    length = next(iter(rows.values())).shape[0]

    def run(start: int, size: int) -> Rows:
        with explained():
            return graph(rows if size == length else {name: part[start : start + size] for name, part in rows.items()})

    first, *rest = splitter.map(run, length)
    return {name: xp.concat([part[name] for part in (first, *rest)], 0) for name in first} if rest else first


def _evaluate(goal: Goal, rows: Rows) -> Rows:
    outputs, _ = goal.forward(rows["candidate"], ())
    return {"outputs": outputs, "goal_met": _verdict(goal, goal.is_met(outputs, rows), outputs)}


def _evaluate_with_gradient(goal: Goal, plans: Sequence[HookPlan], rows: Rows, weights: Tensor) -> Rows:
    seen, gradient = goal.value_and_grad(plans, rows, weights)
    if gradient is None:
        raise goal.no_gradient()
    outputs = seen["outputs"]
    has_gradient = _is_finite(gradient) & xp.any(gradient != 0, feature_axes(gradient))
    met = xp.where(rows["fresh"], goal.is_met_at_once(outputs, seen), goal.is_met(outputs, seen))
    return {
        **seen,
        "gradient": xp.where(xp.isfinite(gradient), gradient, xp.zeros_like(gradient)),
        "has_gradient": has_gradient,
        "goal_met": _verdict(goal, met, outputs, rows["fresh"]),
    }


def _verdict(goal: Goal, met: Tensor, outputs: Tensor, fresh: Tensor | None = None) -> Tensor:
    is_finite = xp.all(xp.isfinite(outputs), 2)
    fresh = xp.zeros_like(met) if fresh is None else fresh
    return xp.where(xp.all(is_finite, 1), met, goal.is_met_if_not_finite(is_finite, fresh))


def _is_finite(rows: Tensor) -> Tensor:
    return xp.all(xp.isfinite(rows), feature_axes(rows))
