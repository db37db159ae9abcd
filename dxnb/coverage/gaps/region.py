"""One kind of training input that the tests lack."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dxnb.core.text import number, plural
from dxnb.core.types import Array, frozen
from dxnb.coverage.gaps.shortfall import MISSING_SHARE
from dxnb.store import archive

_MOST_CLASSES, _LEAST_SHOWN = 3, 0.1


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Region:
    """A kind of training input that the tests lack.

    Attributes:
        train_index: The places of its training inputs, the most typical first.
        n_test, expected: How many tests are of this kind, and how many its share of the training set would give.
        p_value: Of so few, if the tests held half that share. It is corrected for the number of kinds tried.
        classes: The share of each class among its training inputs, the largest first. Empty for a regressor.
        whole_class: The name of the class, if the kind is a whole one.
        columns: For a table, the columns that set it apart, each with its values here and elsewhere.
    """

    train_index: Array
    n_test: int
    expected: float
    p_value: float
    classes: dict[str, float]
    whole_class: str | None
    columns: dict[str, str]
    _is_a_range: bool  # Of the first of those columns.
    _outputs: tuple[float, ...]  # The ends of a regressor's usual values here.
    _examples: tuple[int, ...]  # Points of the map.

    @property
    def summary(self) -> str:
        """All of this in a sentence or two."""
        columns = "; ".join(self._statements()[self._is_a_range :])
        return f"{self._clause()[0].upper()}{self._clause()[1:]}.{f' In these rows {columns}.' if columns else ''}"

    def __repr__(self) -> str:
        return f"<Region: {self.summary}>"

    def _clause(self) -> str:
        counts = f"{plural(self.n_test, 'test') if self.n_test else 'no test'} where {self.expected:,.0f} were expected"
        about = f" ({self._about()})" if self._about() else ""
        if self._is_a_range:
            return f"rows in which {self._statements()[0]}{about} have {counts}"
        if self.whole_class is None:
            return f"a kind of input{about} has {counts}"
        is_missing = self.n_test <= MISSING_SHARE * self.expected
        state = "missing" if not self.n_test else "all but missing" if is_missing else "scarce"
        return f"class {self.whole_class} is {state}, with {counts}"

    def _statements(self) -> list[str]:
        return [f"{name} is {values}" for name, values in self.columns.items()]

    def _about(self) -> str:
        if self._outputs:
            return f"outputs of {' to '.join(dict.fromkeys(map(number, self._outputs)))}"
        shown = [(name, share) for name, share in self.classes.items() if share >= _LEAST_SHOWN][:_MOST_CLASSES]
        if self.classes and not shown:
            return f"of {len(self.classes):,} classes"
        # Rounded down, so that 100% means all.
        return ", ".join(f"{int(100 * share)}% class {name}" for name, share in shown)

    def _stored(self) -> dict[str, Any]:
        return {
            "n_train": len(self.train_index),
            "n_test": self.n_test,
            "expected": self.expected,
            "p_value": self.p_value,
            "classes": self.classes,
            "whole_class": self.whole_class,
            "columns": self.columns,
            "is_a_range": self._is_a_range,
            "outputs": self._outputs,
            "examples": self._examples,
        }

    @classmethod
    def _restore(cls, saved: archive.Archive, name: str, header: Mapping[str, Any]) -> Self:
        return cls(
            frozen(saved.array(name, np.int64, (header["n_train"],))),
            int(header["n_test"]),
            float(header["expected"]),
            float(header["p_value"]),
            {name: float(share) for name, share in header["classes"].items()},
            None if header["whole_class"] is None else str(header["whole_class"]),
            {name: str(values) for name, values in header["columns"].items()},
            bool(header["is_a_range"]),
            tuple(map(float, header["outputs"])),
            tuple(map(int, header["examples"])),
        )
