"""What `dxnb cover` says beyond coverage: the tests' gaps, and whether the inputs have drifted."""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

import dxnb
from dxnb.cli import wording
from dxnb.core.errors import Error
from dxnb.core.text import printable
from dxnb.core.types import Model
from dxnb.coverage import gate
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.surprise.result import Surprise
from dxnb.store.readers.inputs import Inputs

T = TypeVar("T")
_MOST_PLACES = 10


class GapsAndDrift:
    """Each is None where it was not looked for. One that `--fail-on` does not name never stops the command."""

    def __init__(
        self,
        asked: argparse.Namespace,
        faults: set[str],
        model: Model,
        test: Inputs,
        train: Inputs | None,
        profile: Profile | None,
    ) -> None:
        self._faults, size = faults, asked.batch_size
        self.gaps: Gaps | None = None
        self.surprise: Surprise | None = None
        if train is not None:
            options = {"domain": test.domain, "batch_size": size, **_labels(test, train)}
            self.gaps = self._tried("gap", lambda: dxnb.find_gaps(model, test.x, train.x, **options))
        if profile is not None:
            self.surprise = self._tried("drift", lambda: dxnb.surprise(model, test.x, profile=profile, batch_size=size))

    def failures(self) -> list[str]:
        return gate.failures(self._faults, self.gaps, self.surprise._verdict if self.surprise else None)

    def lines(self) -> list[str]:
        lines = []
        if gaps := self.gaps:
            lines += ["", f"{gaps._title()}."]
            for rank, region in enumerate(gaps.regions, 1):
                places = ", ".join(map(str, region.train_index[:_MOST_PLACES]))
                lines += [f"  {rank}. {region.summary}", f"     Typical training inputs: {places}"]
            lines += gaps._small_print()
        if self.surprise:
            lines += ["", self.surprise._title()]
            if self.surprise.drifted:
                lines.append(f"  The oddest: {', '.join(map(str, self.surprise.oddest))}")
        return list(map(printable, lines))

    def figures(self) -> dict[str, Any]:
        return {"gaps": self.gaps and _of_gaps(self.gaps), "drift": self.surprise and _of_surprise(self.surprise)}

    def _tried(self, fault: str, work: Callable[[], T]) -> T | None:
        try:
            with warnings.catch_warnings(action="ignore", category=dxnb.Warning):  # `cover` has given the same ones.
                return work()
        except Error as error:
            if fault in self._faults:
                raise
            wording.say(f"the check for {'gaps' if fault == 'gap' else fault} was left out. {error}")
            return None


def _labels(test: Inputs, train: Inputs) -> dict[str, Any]:
    """A test set that lacks a class numbers the others differently, so they are matched by name."""
    names = train.class_names
    if not (names and test.class_names and set(test.class_names) <= set(names)) or test.y is None or train.y is None:
        return {"class_names": names}
    numbers = np.array([names.index(name) for name in test.class_names])
    return {"class_names": names, "y_test": numbers[test.y], "y_train": train.y}


def _of_gaps(gaps: Gaps) -> dict[str, Any]:
    regions = [
        {
            "summary": region.summary,
            "n_train": len(region.train_index),
            "n_test": region.n_test,
            "expected": region.expected,
            "p_value": region.p_value,
            "classes": region.classes,
            "whole_class": region.whole_class,
            "columns": region.columns,
            "examples": region.train_index[:_MOST_PLACES].tolist(),
        }
        for region in gaps.regions
    ]
    sizes = {"n_test": gaps.n_test, "n_train": gaps.n_train, "detectable": gaps.detectable}
    return {"regions": regions, **sizes, "notes": gaps.notes}


def _of_surprise(surprise: Surprise) -> dict[str, Any]:
    return {
        "drifted": surprise.drifted,
        "p_value": surprise.p_value,
        "rate": surprise.rate,
        "n_unfamiliar": int(surprise.unfamiliar.sum()),
        "layer": surprise.layer,
        "oddest": surprise.oddest.tolist(),
        "notes": surprise.notes,
    }
