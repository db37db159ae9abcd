"""Run the models on a search's candidates, for a verdict and a gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Nest, Tensor
from dxnb.data.space import feature_axes
from dxnb.generate import sparse_gradient
from dxnb.generate.batch import SearchBatch, concatenated, subset
from dxnb.generate.goals.base import Goal
from dxnb.model import group
from dxnb.model.activations import HookPlan
from dxnb.model.batch_splitter import BatchSplitter, explained

T = TypeVar("T")
Pass: TypeAlias = Callable[..., SearchBatch]


class Evaluator:
    """Compiles a goal's passes once, and splits a batch that does not fit in memory."""

    def __init__(self, goal: Goal, plans: Sequence[HookPlan]) -> None:
        self._goal, self._plans = goal, plans
        self._graphs: dict[tuple[Pass, bool], Pass] = {}
        self._splitter = BatchSplitter()
        # Batches of many lengths suit a CPU. A GPU's graphs are compiled anew for each.
        first, *others = {runner.backend for runner in goal.runners}
        self._sparse_group = goal.sparse_group if not others and first.device_name() == "CPU" else None

    def evaluate_with_gradient(self, rows: SearchBatch, lambda1: float, lambda2: float) -> SearchBatch:
        """One pass forward and back: the verdict on each input shown, and the gradient for its next step."""
        model_group = None if lambda2 or len(rows["candidate"]) < sparse_gradient.LEAST_ROWS else self._sparse_group
        if model_group is None:
            return self._weighed(_evaluate_with_gradient, rows, lambda1, lambda2)
        seen = self._weighed(_score_with_cotangent, rows, lambda1, lambda2)

        def make() -> Pass:
            return model_group.backend.compile(functools.partial(_sparse_gradient, model_group))

        def backward(some: SearchBatch) -> SearchBatch:
            return graph(some, sparse_gradient.routes(xp.to_numpy(some["cotangent"])))

        if (kind := (_sparse_gradient, False)) not in self._graphs:
            self._graphs[kind] = group.kept(model_group.runners, (_sparse_gradient, model_group), make)
        graph = self._graphs[kind]
        asked: SearchBatch = {"candidate": rows["candidate"], "cotangent": seen.pop("cotangent")}
        return seen | in_parts(self._splitter, backward, asked)

    def score(self, rows: SearchBatch, lambda1: float, lambda2: float) -> SearchBatch:
        """The same without the way back, and so without "gradient" and "has_gradient"."""
        return self._weighed(_score, rows, lambda1, lambda2)

    def evaluate(self, rows: SearchBatch) -> SearchBatch:
        """The outputs and the verdict. If the rows hold "neurons", a guided search's verdict asks for those too."""
        if "neurons" in rows:
            return self.score({**rows, "fresh": np.zeros(len(rows["candidate"]), bool)}, 1, 1)
        return self._run(_evaluate, (), subset(rows, "candidate", "labels", "target"))

    def _weighed(self, function: Pass, rows: SearchBatch, lambda1: float, lambda2: float) -> SearchBatch:
        wanted = subset(rows, "candidate", "fresh", "labels", "target", "n_steps", "goal_state", "reference")
        wanted |= subset(rows, "seed_clearance", "has_failed")
        if lambda2:
            wanted["neurons"] = rows["neurons"]
        return self._run(function, self._plans if lambda2 else (), wanted, np.array([lambda1, lambda2], np.float32))

    def _run(self, function: Pass, plans: Sequence[HookPlan], rows: SearchBatch, *shared: Tensor) -> SearchBatch:
        goal, kind = self._goal, (function, bool(plans))
        if kind not in self._graphs:
            key = goal.key and (function, goal.key, tuple(plan.layout for plan in plans))
            bound = functools.partial(function, goal, plans)
            self._graphs[kind] = group.kept(goal.runners, key, lambda: group.compiled(goal.runners, bound, pad=True))
        return in_parts(self._splitter, lambda some: self._graphs[kind](some, *shared), rows)


def in_parts(splitter: BatchSplitter, graph: Callable[[SearchBatch], T], rows: SearchBatch) -> T:
    """Run the models on a search's rows: all at once, unless they do not fit."""
    length = nests.flatten(rows)[0].shape[0]

    def run(start: int, size: int) -> T:
        with explained():
            return graph(rows if size == length else nests.map_structure(lambda part: part[start : start + size], rows))

    first, *rest = splitter.map(run, length)
    return concatenated(first, *rest) if rest else first


def _evaluate(goal: Goal, plans: Sequence[HookPlan], rows: SearchBatch) -> SearchBatch:
    outputs, _ = goal.forward(rows["candidate"], ())
    met = _verdict(goal, goal.is_met(outputs, rows), outputs)
    return {"outputs": outputs, "goal_met": met, "clearance": goal.clearance(outputs, rows)}


def _evaluate_with_gradient(goal: Goal, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor) -> SearchBatch:
    seen, gradient = goal.value_and_grad(plans, rows, weights)
    if gradient is None:
        raise goal.no_gradient()
    return _judged(goal, seen, rows) | _usable(gradient)


def _score_with_cotangent(goal: Goal, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor) -> SearchBatch:
    seen = _score(goal, plans, rows, weights)
    return {**seen, "cotangent": sparse_gradient.by_outputs(goal, seen, weights[0])}


def _sparse_gradient(model_group: group.ModelGroup, rows: SearchBatch, routes: Nest) -> SearchBatch:
    return _usable(sparse_gradient.by_inputs(model_group, rows["candidate"], rows["cotangent"], routes))


def _usable(gradient: Tensor) -> SearchBatch:
    return {
        "gradient": xp.where(xp.isfinite(gradient), gradient, xp.zeros_like(gradient)),
        "has_gradient": _is_finite(gradient) & xp.any(gradient != 0, feature_axes(gradient)),
    }


def _score(goal: Goal, plans: Sequence[HookPlan], rows: SearchBatch, weights: Tensor) -> SearchBatch:
    return _judged(goal, goal.value(plans, rows, weights, rows["candidate"])[1], rows)


def _judged(goal: Goal, seen: SearchBatch, rows: SearchBatch) -> SearchBatch:
    outputs, fresh = seen["outputs"], rows["fresh"]
    met = xp.where(fresh, goal.is_met_at_once(outputs, seen), goal.is_met(outputs, seen))
    met = _verdict(goal, met, outputs, fresh)
    seen = {**seen, "clearance": goal.clearance(outputs, seen)}
    if "seed_clearance" in rows:
        seen["seed_clearance"] = xp.where(fresh[:, None], seen["clearance"], rows["seed_clearance"])
    if "covers" not in seen:
        return {**seen, "goal_met": met}
    return {**seen, "fails": met, "goal_met": met & (fresh | xp.all(seen["covers"] | (rows["neurons"] < 0), 1))}


def _verdict(goal: Goal, met: Tensor, outputs: Tensor, fresh: Tensor | None = None) -> Tensor:
    is_finite = xp.all(xp.isfinite(outputs), 2)
    fresh = xp.zeros_like(met) if fresh is None else fresh
    return xp.where(xp.all(is_finite, 1), met, goal.is_met_if_not_finite(is_finite, fresh))


def _is_finite(rows: Tensor) -> Tensor:
    return xp.all(xp.isfinite(rows), feature_axes(rows))
