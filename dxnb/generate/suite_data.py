"""The record behind a `Suite`."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dxnb.core.digest import digest
from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.data.encoding import Encoding
from dxnb.data.infer_domain import with_codes
from dxnb.data.space import Space

Cause: TypeAlias = dict[str, Any]


class Findings(NamedTuple):
    """Arrays with a row for each finding. `Suite` documents them."""

    inputs: Array
    seeds: Array
    seed_index: Array
    steps: Array
    predictions: Array
    labels: Array
    odd_one_out: Array  # By the model's position.


class Origin(NamedTuple):
    """A search that the findings of a sliced or joined suite come from."""

    fingerprint: str
    n_seeds: int


@dataclasses.dataclass(frozen=True, eq=False)
class SuiteData:
    """What a search found and how, in plain fields."""

    findings: Findings
    outcomes: Array  # For each seed, its place in OUTCOMES.
    domain: Domain
    settings: dict[str, Any]
    model_names: tuple[str, ...]
    class_names: list[str] | None
    feature_names: list[str] | None
    origins: tuple[Origin, ...] = ()  # Empty for a suite as its search left it.
    encoding: Encoding | None = None  # Of the findings' inputs and seeds.
    already_failing: Array | None = None  # The first few of the seeds that failed as they were, to show.

    @functools.cached_property
    def space(self) -> Space:
        inputs = self.findings.inputs
        return Space.of(self.domain, inputs.shape[1:], inputs.dtype, self.feature_names, self.encoding)

    def recoded(self, encoding: Encoding) -> "SuiteData":
        """In an encoding that has been joined with its own, and so holds more categories or longer text."""
        assert self.encoding is not None
        inputs, seeds = (encoding.recoded(rows, self.encoding) for rows in self.findings[:2])
        domain, space = self.domain, self.space
        if encoding.is_coded.any():
            domain = with_codes(space.low, space.high, np.asarray(domain.levels or 0), encoding)
        findings = self.findings._replace(inputs=inputs, seeds=seeds)
        failing = None if self.already_failing is None else encoding.recoded(self.already_failing, self.encoding)
        return dataclasses.replace(self, findings=findings, domain=domain, encoding=encoding, already_failing=failing)

    @functools.cached_property
    def searches(self) -> tuple[Origin, ...]:
        """Those whose outcomes it holds, in order."""
        if self.origins:
            return self.origins
        parts: list[Array | str] = [*self.findings, self.outcomes, json.dumps(self.settings)]
        return (Origin(digest(parts), len(self.outcomes)),)


def tidied(causes: Sequence[Cause | None] | None) -> list[Cause | None] | None:
    """With tuples for lists, so that a cause is the same after saving. None where no finding has one."""
    if causes is None or (causes and all(cause is None for cause in causes)):
        return None
    return [None if cause is None else {name: _with_tuples(it) for name, it in cause.items()} for cause in causes]


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value


def causes_as_bytes(causes: Sequence[Cause | None]) -> Array:
    """As JSON. They are kept out of a file's header, whose size is limited."""
    return np.frombuffer(json.dumps(causes, allow_nan=False).encode(), np.uint8)
