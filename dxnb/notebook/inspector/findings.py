"""A suite's findings as the inspector's pairs of inputs: each seed, and what the search made of it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from dxnb.conditions import words
from dxnb.conditions.change_set import ChangeSet
from dxnb.conditions.conditions import Conditions
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.excitable.excite import excitation_run
from dxnb.excitable.run import ExcitationRun
from dxnb.generate.suite import Suite
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.model.runner import N_PROBED, make_runners


@dataclasses.dataclass(frozen=True)
class Findings:
    """What a suite knows beyond its arrays: how to show them, and how to make a cause milder."""

    suite: Suite

    @property
    def space(self) -> Space:
        return self.suite._data.space

    @property
    def can_be_scaled(self) -> bool:
        """Part of the way to an edited row or sentence is no input that could exist."""
        if self._constraint == "Conditions":
            return self._changes is not None
        return self._constraint != "Features" and not self.space.encoding

    def scaled(self, place: int, share: float) -> Array | None:
        """A batch of one finding, with this share of its cause. None where it has no cause that can be scaled."""
        if self._changes is None:
            return None
        return self._changes.apply(self.suite._data.findings.seeds[[place]], self._strengths(place, share)[None])

    def cause(self, place: int, share: float) -> str | None:
        """In words."""
        if self._changes is not None:
            return self._changes.describe(self._changes.cause(self._strengths(place, share)))
        cause = self.suite.causes[place] if self.suite.causes and self._constraint == "Conditions" else None
        return words.describe(cause, self.space.is_sound) if cause else None

    def excitation_run(self, model: Any, labels: Any, options: dict[str, Any]) -> ExcitationRun:
        """The options are those of `dxnb.excite`, and go before the suite's own settings."""
        data, found = self.suite._data, self.suite._data.findings
        if not len(found.inputs):
            raise Error("The search found nothing to inspect. Allow it more, or pass other inputs.")
        if given := [name for name in ("perturbed", "eps", "direction") if name in options]:
            raise Error(f"--{given[0]} gives a perturbation, and so do the findings. Leave it out.")
        own = {"output": data.settings.get("output"), "domain": None if data.encoding else data.domain}
        options = own | {"class_names": data.class_names, "task": data.settings.get("task", {}).get("name")} | options
        (runner, *_), _alive = make_runners(model, options.get("preprocess"), options["output"])
        options["preprocess"] = runner.reading(data.encoding, found.seeds[:N_PROBED]).preprocess
        if labels is None:  # The labels of `reach` are no model's outputs.
            labels = _predictions(model, found.seeds, options) if data.settings["method"] == "reach" else found.labels
        run = excitation_run(model, found.seeds, labels, perturbed=found.inputs, **options)
        run.columns = self.space.feature_names
        return run

    @property
    def _constraint(self) -> str | None:
        name: str | None = (self.suite._data.settings.get("constraint") or {}).get("name")
        return name

    @functools.cached_property
    def _changes(self) -> ChangeSet | None:
        """Only where they rebuild every finding: the user's functions are not saved, and limits can change."""
        causes, saved = self.suite.causes, self.suite._data.settings.get("constraint") or {}
        if self._constraint != "Conditions" or self.space.is_text or saved["own"] or not causes or None in causes:
            return None
        changes, found = Conditions._from_json(saved)._fitted(self.space), self.suite._data.findings
        if not all(set(cause or ()) <= set(changes.names) for cause in causes):
            return None
        rebuilt = changes.apply(found.seeds, np.stack([changes.strengths(cause or {}) for cause in causes]))
        return changes if np.array_equal(rebuilt, found.inputs) else None

    def _strengths(self, place: int, share: float) -> Array:
        assert self._changes is not None
        return share * self._changes.strengths((self.suite.causes or [])[place] or {})


def _predictions(model: Any, x: Array, options: dict[str, Any]) -> Array:
    asked = PredictOptions(options["preprocess"], options["task"], None, options["output"], options.get("batch_size"))
    predictor = Predictor(model, x, asked, needs_tolerance=False)
    return predictor.task.predictions(predictor.outputs(x)[:, None])[:, 0]
