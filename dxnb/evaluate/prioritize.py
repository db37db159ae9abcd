"""`dxnb.prioritize`, `dxnb.apfd` and `dxnb.minimize`: which tests to run first, and which to keep."""

import heapq
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error, Interrupted, warn
from dxnb.core.types import Array, Model
from dxnb.coverage.criteria import Choice
from dxnb.coverage.gaps.filling import filling_order
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.per_input import Items, itemise
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.surprise.measure import surprise
from dxnb.data.order import check_in_order
from dxnb.model import tasks
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.model.selection import Selection
from dxnb.model.tasks import log_probabilities

_ARGUMENTS = {
    "uncertainty": ("preprocess", "task", "output"),
    "surprise": ("profile",),
    "coverage": ("criteria", "profile", "neurons", "layers"),
}


def prioritize(
    model: Model,
    x: Any,
    *,
    by: str | Gaps = "uncertainty",
    criteria: Choice = None,
    profile: Profile | None = None,
    neurons: str | None = None,
    layers: Selection = None,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
) -> Array:
    """The places of the inputs, in the order in which to run or label them. It needs no labels.

    Args:
        by: "uncertainty" is DeepGini's order, and finds failures soonest. "surprise" starts with the inputs that are
            least like the training set. A result of `dxnb.find_gaps` starts with those that fill its gaps.
            "coverage" takes next whichever input adds most, and once none adds any, the rest by what they cover alone.
        profile: For "surprise", which needs one, and for "coverage".
        criteria, neurons, layers: For "coverage", as in `dxnb.cover`. The default criterion is NC.
        preprocess: For "uncertainty", as in `dxnb.explore`, and for gaps that were found with one.
        task, output: For "uncertainty".
    """
    given = {"criteria": criteria, "profile": profile, "neurons": neurons, "layers": layers}
    _check_arguments(by, {**given, "preprocess": preprocess, "task": task, "output": output})
    try:
        check_in_order(x, "x")
        if isinstance(by, Gaps):
            return filling_order(model, x, by, preprocess, batch_size, max_batches)
        if by == "surprise":
            assert profile is not None
            scored = surprise(model, x, profile=profile, batch_size=batch_size, max_batches=max_batches)
            return np.argsort(-scored.scores, kind="stable")
        if by == "coverage":
            request = Request(profile, "nc" if criteria is None else criteria, neurons, layers)
            items = itemise(model, x, request, batch_size, max_batches)
            first, by_own = _greedy(items), np.argsort([-len(own) for own in items.by_input], kind="stable")
            return np.concatenate([first, by_own[~np.isin(by_own, first)]])
        options = PredictOptions(preprocess, task, None, output, batch_size)
        predictor = Predictor(model, x, options, max_batches=max_batches, needs_tolerance=False)
        if isinstance(predictor.task, tasks.Regress):
            raise Error(
                "by='uncertainty' needs probabilities, and the task is 'regress'. Pass by='coverage' or by='surprise'."
            )
        for guess in predictor.model_group.guesses if task is None else ():
            warn(f"{guess} If that is wrong, pass task=.")
        impurity = np.concatenate([_impurity(predictor.task, outputs) for outputs in predictor.first_outputs()])
        for note in predictor.notes_on(impurity[:, None], "which come first"):
            warn(note)
    except KeyboardInterrupt:
        raise Interrupted(None) from None
    return np.argsort(-impurity, kind="stable")


def _check_arguments(by: object, given: dict[str, object]) -> None:
    if not isinstance(by, Gaps) and not (isinstance(by, str) and by in _ARGUMENTS):
        raise Error(
            f"by={checks.brief(by)} is unknown. Pass 'uncertainty', 'surprise', 'coverage', or what dxnb.find_gaps "
            "returns."
        )
    shown, allowed = ("gaps", ("preprocess",)) if isinstance(by, Gaps) else (repr(by), _ARGUMENTS[by])
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise Error(f"{name}= does not go with by={shown}. Leave it out, or pass another by=.")
    if by == "surprise" and given["profile"] is None:
        raise Error("by='surprise' needs to know the training set. Pass profile=dxnb.profile(model, x_train).")


def _impurity(task: tasks.Task, outputs: Array) -> Array:
    """Gini's, summed so that it is not rounded to 0 where the model is sure. Infinite if the output is not finite."""
    is_finite = np.asarray(np.isfinite(outputs).all(1))
    outputs = np.where(is_finite[:, None], outputs, 0)
    if isinstance(task, tasks.MultiLabel):
        odds = np.exp(-np.abs(outputs.astype(np.float64)))
        impurity = (2 * odds / (1 + odds) ** 2).sum(1)
    else:
        others = np.exp(np.sort(log_probabilities(outputs), 1)[:, :-1])
        impurity = others.sum(1) * (2 - others.sum(1)) - (others**2).sum(1)
    return np.where(is_finite, impurity, np.inf)


def apfd(order: Any, fails: Any) -> float:
    """The average percentage of faults detected: near 1 if the failures come first, and 0.5 for a random order.

    Args:
        order: Each input's place, once.
        fails: A flag for each input, in the order of the set itself.
    """
    try:
        flags, places = np.asarray(fails), np.asarray(order)
    except ValueError:
        raise Error("order= or fails= holds rows of different lengths. Pass a flat list for each.") from None
    if flags.ndim != 1 or flags.dtype.kind not in "biu" or not np.isin(flags, (0, 1)).all():
        raise Error(f"fails={checks.brief(fails)} is not a flag for each input. Pass predicted != y_test, say.")
    if places.ndim != 1 or places.dtype.kind not in "iu" or not np.array_equal(np.sort(places), np.arange(len(flags))):
        raise Error(f"order={checks.brief(order)} is no order of {len(flags):,} inputs. Pass each one's place once.")
    if not flags.any():
        raise Error("fails= marks no input, so every order is as good. Pass a set in which the model fails somewhere.")
    return float(1 - (np.flatnonzero(flags[places]).mean() + 0.5) / len(flags))


def minimize(
    model: Model,
    x: Any,
    *,
    criteria: Choice = None,
    profile: Profile | None = None,
    neurons: str | None = None,
    layers: Selection = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
) -> Array:
    """The places of a small subset that has the coverage of all the inputs, in the order of what they add.

    None of them can be left out, though a smaller subset may exist. The arguments are those of `dxnb.cover`, but the
    default criterion is NC.
    """
    request = Request(profile, "nc" if criteria is None else criteria, neurons, layers)
    try:
        check_in_order(x, "x")
        items = itemise(model, x, request, batch_size, max_batches)
        chosen = _greedy(items)
    except KeyboardInterrupt:
        raise Interrupted(None) from None
    n_hits, is_needed = np.zeros(items.total, np.int64), np.ones(len(chosen), bool)
    for at in chosen:
        n_hits[items.by_input[at]] += 1
    for place in reversed(range(len(chosen))):
        if (n_hits[own := items.by_input[chosen[place]]] > 1).all():
            n_hits[own] -= 1
            is_needed[place] = False
    return np.asarray(chosen[is_needed])


def _greedy(items: Items) -> Array:
    """What an input adds can only fall, so an old figure is a bound, and few are counted again."""
    is_open, chosen = np.ones(items.total, bool), []
    waiting = sorted((-len(own), at) for at, own in enumerate(items.by_input))
    while waiting:
        bound, at = heapq.heappop(waiting)
        if (added := int(np.count_nonzero(is_open[items.by_input[at]]))) == -bound and added:
            chosen.append(at)
            is_open[items.by_input[at]] = False
        elif added:
            heapq.heappush(waiting, (-added, at))
    return np.array(chosen, np.int64)
