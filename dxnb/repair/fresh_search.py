"""Run a suite's search again, on one model and other seeds."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from dxnb.conditions.conditions import Conditions
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array, Model
from dxnb.data.encoding import Encoding
from dxnb.evaluate.survival import ball_of, latest_settings
from dxnb.excitable.sense import sense
from dxnb.generate import constraints
from dxnb.generate.attack import IN_A_BALL, attack
from dxnb.generate.explore import explore
from dxnb.generate.suite import Suite

Searcher: TypeAlias = Callable[[Model, Array, Array], Suite]
_PASS_SEARCH = "Pass search=, a function of (model, x, y) that returns a Suite."


def own(search: Any) -> Searcher:
    if not callable(search):
        raise Error(f"search={checks.brief(search)} is no function. {_PASS_SEARCH}")

    def checked(model: Model, x: Array, y: Array) -> Suite:
        with wrap_user_error("search=", _PASS_SEARCH):
            suite = search(model, x, y)
        if not isinstance(suite, Suite) or len(suite.outcomes) != len(x):
            raise Error(f"search= returned {checks.brief(suite)}. Return the Suite of a search from all of x.")
        return suite

    return checked


def from_encoded(search: Searcher, encoding: Encoding) -> Searcher:
    """It takes and gives rows in this encoding, and `search` sees the user's own form."""

    def wrapped(model: Model, x: Array, y: Array) -> Suite:
        suite = search(model, encoding.decoded(x), y)
        if suite._data.encoding is None or encoding.joined(suite._data.encoding) is None:
            raise Error("search= returned a suite of other inputs than it was given. Search from its x as it is.")
        return suite._with(suite._data.recoded(encoding))

    return wrapped


def like(suite: Suite, **shared: Any) -> Searcher:
    """With its constraint and its budget. Nothing is shrunk, since a finding far over the line teaches more."""
    settings = latest_settings(suite)
    method, saved, ball = settings["method"], settings["constraint"] or {"name": "none"}, ball_of(suite)
    if "class" in saved or saved.get("own") or "own" in (settings.get("objective"), settings["oracle"]):
        raise Error(
            f"suite= was found with a function or constraint of yours, and those are never saved. {_PASS_SEARCH}"
        )
    shared |= {"margin": settings["margin"], "shrink": False}
    budget = {name: settings[name] for name in ("steps", "step_size")}
    if method == "explore":
        if saved["name"] == "Conditions":
            constraint: object = Conditions._from_json(saved)
        else:
            constraint = constraints.BY_NAME[saved.pop("name").lower()](**saved)
        budget["step_size"] = budget["step_size"] if np.any(budget["step_size"]) else None  # It tried causes.
        own_settings = {name: settings[name] for name in ("objective", "lambda1", "lambda2")}
        return functools.partial(explore, constraint=constraint, **own_settings, **budget, **shared)
    if method == "sense":
        assert ball is not None
        own_settings = {name: settings[name] for name in ("particles", "threshold", "lambda1")}
        return functools.partial(sense, method=settings["search"], eps=ball.eps, **own_settings, **budget, **shared)
    if method in IN_A_BALL:
        assert ball is not None
        shared |= {"eps": ball.eps, "norm": ball.norm}
        budget["steps"] -= method == "pgd"  # Its random start was counted as one.
        if ball.norm == 2:  # An attack takes the length of a step, and a suite holds it value by value.
            budget["step_size"] = np.multiply(budget["step_size"], math.sqrt(math.prod(suite._data.space.shape)))
    return functools.partial(attack, method=method, **({} if method == "fgsm" else budget), **shared)
