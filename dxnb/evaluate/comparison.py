"""The result of `dxnb.compare`: plain NumPy data that holds no model."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dxnb.core import display
from dxnb.core.domain import Domain
from dxnb.core.types import Array, frozen
from dxnb.evaluate import comparison_summary, shown_inputs
from dxnb.evaluate.shown_inputs import Example
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Difference(NamedTuple):
    """How the versions differ on all inputs, on one class, or under one condition.

    `old` and `new` are the shares that each has right, or for regressors without a tolerance their mean errors.
    `p_value` is not corrected for the number of tests, and `regressed` is.
    """

    name: str
    n_inputs: int
    old: float
    new: float
    n_worse: int
    n_better: int
    p_value: float
    regressed: bool


class ComparisonData(NamedTuple):
    """All that was measured."""

    change: Array  # For each input: 1 where the new version is worse, and -1 where it is better.
    disagree: Array
    errors: Array | None
    whole: Difference | None
    conditions: tuple[Difference, ...]
    classes: tuple[Difference, ...]
    n_disagreeing: dict[str, int]  # Under each condition.
    examples: list[Example]
    domain: Domain | None


class Comparison(WithSettings):
    """`dxnb.compare` makes one, and `dxnb.load` opens one.

    Attributes:
        worse, better: The indices of the inputs that the old version had right and the new one has wrong, and the
            reverse. For regressors without a tolerance, those whose error grew and shrank. Empty without labels.
        regressed: Whether the new version is worse overall, on any class or under any condition. Equally good
            versions are called so at most 5% of the time.
        p_value: Of the exact paired test on all inputs, two-sided. None without labels.
        disagreements: The indices of the inputs on which the versions say different things.
        overall: The figures of all inputs: `name`, `n_inputs`, `old`, `new`, `n_worse`, `n_better`, `p_value` and
            `regressed`. `old` and `new` are accuracies, or mean errors. None without labels.
        classes: The same for each class, in the order of the outputs.
        conditions: The same under each condition at its limit, by its name.
        errors: For regressors with labels, each input's mean absolute error, as (old and new, inputs).
    """

    _kind = "comparison"

    def __init__(self, data: ComparisonData, settings: dict[str, Any], notes: Sequence[str], *, complete: bool) -> None:
        self._data, self._settings, self.notes, self.complete = data, settings, list(notes), complete
        self.n_inputs = len(data.change)
        self.worse, self.better = frozen(np.flatnonzero(data.change > 0)), frozen(np.flatnonzero(data.change < 0))
        self.disagreements = frozen(np.flatnonzero(data.disagree))
        self.errors = None if data.errors is None else frozen(data.errors)
        self.overall, self.classes = data.whole, data.classes
        self.conditions = {each.name: each for each in data.conditions}
        self.p_value = data.whole.p_value if data.whole else None
        self.regressed = any(each and each.regressed for each in (data.whole, *data.classes, *data.conditions))

    def plot(self) -> "Figure":
        """A matplotlib figure of the inputs that got worse and better, over the figures of each class and condition."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        return comparison_summary.text(self)

    def _figures(self) -> dict[str, Any]:
        """As JSON holds them."""
        data = self._data
        return {
            "overall": data.whole and _to_json(data.whole),
            "classes": list(map(_to_json, data.classes)),
            "conditions": list(map(_to_json, data.conditions)),
            "n_disagreeing": data.n_disagreeing,
        }

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        data = self._data
        examples, arrays = shown_inputs.stored(data.examples)
        arrays |= {"change": data.change, "disagree": data.disagree}
        arrays |= {} if data.errors is None else {"errors": data.errors}
        header = {"n_inputs": self.n_inputs, "has_errors": data.errors is not None, **self._figures()}
        header |= {"examples": examples, "domain": data.domain and data.domain._to_json(), "settings": self._settings}
        return {**header, "notes": self.notes, "complete": self.complete}, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        count = header["n_inputs"]
        data = ComparisonData(
            change=saved.array("change", np.int8, (count,)),
            disagree=saved.array("disagree", np.bool_, (count,)),
            errors=saved.array("errors", np.float32, (2, count)) if header["has_errors"] else None,
            whole=_from_json(header["overall"]) if header["overall"] else None,
            conditions=tuple(map(_from_json, header["conditions"])),
            classes=tuple(map(_from_json, header["classes"])),
            n_disagreeing={str(name): int(n) for name, n in header["n_disagreeing"].items()},
            examples=shown_inputs.restored(saved, header["examples"], n_models=2),
            domain=Domain(**header["domain"]) if header["domain"] else None,
        )
        restored = cls(data, header["settings"], list(map(str, header["notes"])), complete=bool(header["complete"]))
        repr(restored)  # It reads the settings, so that damage to them shows now.
        return restored


def _to_json(each: Difference) -> dict[str, Any]:
    """None stands for the accuracy of a class with no inputs, and for an infinite error."""
    old, new = (score if math.isfinite(score) else None for score in (each.old, each.new))
    counts = {"n_inputs": each.n_inputs, "n_worse": each.n_worse, "n_better": each.n_better}
    return {"name": each.name, "old": old, "new": new, **counts, "p_value": each.p_value, "regressed": each.regressed}


def _from_json(saved: Mapping[str, Any]) -> Difference:
    count, n_worse, n_better = (int(saved[key]) for key in ("n_inputs", "n_worse", "n_better"))
    missing = math.inf if count else math.nan
    old, new = (missing if saved[key] is None else float(saved[key]) for key in ("old", "new"))
    p_value, regressed = float(saved["p_value"]), bool(saved["regressed"])
    return Difference(str(saved["name"]), count, old, new, n_worse, n_better, p_value, regressed)
