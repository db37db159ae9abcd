"""What a profile holds for surprise, and how that is saved."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from dxnb.core.types import Array
from dxnb.coverage.surprise import fitting
from dxnb.coverage.surprise.cases import Examples
from dxnb.coverage.surprise.features import WIDTH, scored_layers
from dxnb.coverage.surprise.reference import Reference
from dxnb.coverage.surprise.sample import Sample
from dxnb.model.layout import Layout
from dxnb.store import archive


class Knowledge:
    """The reference, and some training inputs to show. Those who only want coverage never wait for the fit."""

    def __init__(self, fit: Callable[[], Reference | None] | Reference | None, examples: Examples | None) -> None:
        self._fit, self.examples = fit, examples

    @classmethod
    def of(cls, layout: Layout, sample: Sample) -> "Knowledge":
        examples = sample.examples() if sample.inputs else None
        return cls(functools.partial(fitting.fit, scored_layers(layout), sample.finite_features()), examples)

    @property
    def reference(self) -> Reference | None:
        """None if the training set had too few distinct inputs."""
        if callable(fit := self._fit):
            self._fit = fit = fit()
        return fit

    def stored(self, *, with_examples: bool) -> tuple[dict[str, Any], dict[str, Array]]:
        header: dict[str, Any] = {"reference": None, "examples": None}
        arrays: dict[str, Array] = {}
        if reference := self.reference:
            header["reference"], arrays = reference.stored()
            if with_examples and self.examples:
                header["examples"], own = self.examples.stored()
                arrays |= archive.inside("examples", own)
        return header, arrays

    @classmethod
    def restore(cls, saved: archive.Archive, header: Mapping[str, Any], layout: Layout) -> "Knowledge":
        if not header["reference"]:
            return cls(None, None)
        reference = Reference.restore(saved, header["reference"], layout)
        shape = len(reference.layers), WIDTH
        described = header["examples"]
        return cls(reference, Examples.restore(saved.within("examples"), described, shape) if described else None)
