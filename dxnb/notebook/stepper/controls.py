"""The stepper's settings: what the browser is shown of them, and what its changes mean."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import number, percent_of
from dxnb.data.space import spread
from dxnb.excitable.sense import SenseSearch
from dxnb.generate.cause_rule import CauseRule
from dxnb.generate.constraints import Constraint, Occlusion
from dxnb.generate.constraints.own import Own
from dxnb.generate.explore import Search


class _Amount(NamedTuple):
    """A constraint's size, as the stepper's field shows it."""

    value: float
    unit: str

    def sent(self, name: str) -> dict[str, Any]:
        return {"name": name, "value": self.value, "unit": self.unit}


class Controls:
    """Translates between the stepper's fields and a search's settings."""

    def __init__(self, search: Search) -> None:
        self._search, self._space = search, search._setting.space
        self._senses = isinstance(search, SenseSearch)
        # Each kind as it was last set, so that it comes back that way.
        self._kinds: dict[str, object] = {name: name for name in self._offered()}

    def _offered(self) -> list[str]:
        if self._senses:
            return ["ball"]
        space = self._space
        conditions = ["conditions"] if (space.image_size or space.is_sound) and not space.has_missing else []
        if not self._search._goal.has_gradient or (space.encoding and not space.encoding.is_numeric):
            return conditions
        return ["none", *(["lighting", "occlusion", "blackout"] if space.image_size else []), "ball", *conditions]

    @property
    def _constraint(self) -> Constraint:
        return self._search._run.timeline.state.step_settings.step_rule.constraint

    def shown(self) -> dict[str, Any]:
        step_settings, constraint = self._search._run.timeline.state.step_settings, self._constraint
        kind = "your own" if isinstance(constraint, Own) else constraint._name.lower()
        self._kinds[kind] = constraint
        step, span = np.broadcast_arrays(step_settings.step_rule.step, self._space.span)
        share = float(np.mean(step[span > 0] / span[span > 0]))
        amount = constraint._amount
        return {
            "kinds": list(self._kinds),
            "kind": kind,
            "amount": amount and self._amount(amount).sent(amount),
            "rectangle": constraint._settings() if isinstance(constraint, Occlusion) else None,
            "stepShare": share,
            "stepText": number(step.flat[0]) if np.ptp(step) == 0 else f"{percent_of(share)} of each range",
            "lambda1": step_settings.lambda1,
            "lambda2": None if self._senses else step_settings.lambda2,
            "hasStepSize": not isinstance(step_settings.step_rule, CauseRule),
            "hasNeurons": len(self._search._run.trackers) == len(self._search._setting.runners),
        }

    def _amount(self, field: str) -> _Amount:
        """One field cannot hold an eps for each column, so it holds the largest, as a percentage of its range."""
        value = getattr(self._constraint, field)
        if not np.ndim(value):
            return _Amount(value, "")
        eps, span = np.broadcast_arrays(spread(field, value, self._space.shape), self._space.span)
        shares = eps[span > 0] / span[span > 0]
        is_even = np.allclose(shares, shares.max(), rtol=1e-4)
        return _Amount(100 * float(shares.max()), "% of each range" if is_even else "% of a range, at most")

    def change(self, name: str, value: Any) -> None:
        if name == "kind":
            self._search.change(constraint=self._kinds[value])
        elif name == "rectangle":
            self._search.change(constraint=Occlusion(**value))
        elif name == "amount":
            if (field := self._constraint._amount) is None:
                raise Error(f"{self._constraint} has no amount to set. Choose another constraint first.")
            if value is None:
                raise Error(f"{field} is empty. Type a number.")
            if (now := self._amount(field)).unit:
                scaled = np.multiply(getattr(self._constraint, field), checks.positive(field, value) / now.value)
                value = np.vectorize(lambda eps: float(f"{eps:.6g}"))(scaled).tolist()  # Short, for Copy as code.
            self._search.change(constraint=dataclasses.replace(self._constraint, **{field: value}))
        elif name == "stepShare":
            span = self._space.span
            is_uniform = self._space.is_uniform
            self._search.change(step_size=float(f"{value * span.flat[0]:.3g}") if is_uniform else value * span)
        else:
            self._search.change(**{name: value})
