"""The record behind a `Suite`."""

import dataclasses
import functools
from typing import Any, NamedTuple

from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.data.space import Space


class Findings(NamedTuple):
    """Arrays with a row for each finding. `Suite` documents them."""

    inputs: Array
    seeds: Array
    seed_index: Array
    steps: Array
    predictions: Array
    labels: Array
    odd_one_out: Array  # By the model's position.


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

    @functools.cached_property
    def space(self) -> Space:
        inputs = self.findings.inputs
        return Space.of(self.domain, inputs.shape[1:], inputs.dtype, self.feature_names)
