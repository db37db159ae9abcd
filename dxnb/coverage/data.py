"""The record behind a `Coverage`, and its form in a file."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from dxnb.core.types import Array, frozen
from dxnb.coverage import criteria
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.hits import BitHits, Hits, PatternHits
from dxnb.coverage.profile_result import Profile
from dxnb.model.layout import Layout
from dxnb.store import archive


@dataclasses.dataclass(frozen=True)
class Provenance:
    """How a measurement went: which weights, how many inputs, and what a reader should be warned of."""

    weights: str
    n_inputs: int = 0
    n_training: int = 0  # Inputs that ran in training mode.
    n_not_finite: int = 0  # Inputs that made some neuron NaN or infinite.
    n_patterns_lost: int = 0
    complete: bool = True
    is_difference: bool = False
    warnings: tuple[str, ...] = ()  # Those that no other field accounts for.

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "n_inputs": self.n_inputs,
            "n_training": self.n_training,
            "n_unsound": self.n_not_finite,
            "n_patterns_lost": self.n_patterns_lost,
            "complete": self.complete,
            "is_difference": self.is_difference,
            "warnings": self.warnings,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        counts = [saved[key] for key in ("n_inputs", "n_training", "n_unsound", "n_patterns_lost")]
        values = [saved["weights"], *counts, saved["complete"], saved["is_difference"]]
        if list(map(type, values)) != [str, int, int, int, int, bool, bool]:
            raise ValueError("its header is not a coverage result's")
        return dataclasses.replace(cls(*values), warnings=tuple(archive.names_for(saved.get("warnings")) or ()))


class CoverageData:
    """All that was measured, in plain fields. It is never changed."""

    def __init__(
        self,
        layout: Layout,
        hits: Mapping[Criterion, Hits],
        provenance: Provenance,
        profile: Profile | None,
        seen: Array,
        curve: Array | None = None,
    ) -> None:
        self.layout, self.hits, self.provenance = layout, dict(hits), provenance
        self.profile = profile and profile._without_surprise()
        self.seen = frozen(seen)  # Each neuron's lowest and highest value.
        last_point = [provenance.n_inputs, *(own.count for own in hits.values())]
        # Rows of the inputs seen so far, then each criterion's count.
        self.curve = frozen([last_point] if curve is None else curve, np.int64)

    @classmethod
    def empty(cls, layout: Layout, measured: Iterable[Criterion], profile: Profile | None) -> Self:
        """Of no inputs."""
        hits: dict[Criterion, Hits] = {}
        for criterion in measured:
            if criterion._counts_patterns:
                hits[criterion] = PatternHits(np.empty(0, np.int64))
            else:
                bits = np.zeros(BitHits.shape(layout.size, criterion._slots), np.uint8)
                hits[criterion] = BitHits(bits, criterion._slots)
        seen = np.repeat(np.array([[np.inf], [-np.inf]], np.float32), layout.size, axis=1)
        return cls(layout, hits, Provenance(profile._weights if profile else ""), profile, seen)

    def blank(self) -> Self:
        """The same measurement, with the same weights, of no inputs."""
        return self.empty(self.layout, self.hits, self.profile).with_provenance(weights=self.provenance.weights)

    @functools.cached_property
    def bit_hits(self) -> dict[Criterion, BitHits]:
        """Those of the criteria that have a figure for each neuron."""
        return {criterion: own for criterion, own in self.hits.items() if isinstance(own, BitHits)}

    def layer_counts(self, criterion: Criterion) -> list[int]:
        by_neuron = self.bit_hits[criterion].by_neuron
        return [int(by_neuron[span].sum()) for _, span in self.layout.spans()]

    def with_provenance(self, **changes: Any) -> Self:
        provenance = dataclasses.replace(self.provenance, **changes)
        return type(self)(self.layout, self.hits, provenance, self.profile, self.seen, self.curve)

    def with_warnings(self, warnings: Iterable[str]) -> Self:
        return self.with_provenance(warnings=tuple(dict.fromkeys([*self.provenance.warnings, *warnings])))

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        profile_header, arrays = self.profile._stored() if self.profile else (None, {})
        header = {
            "layout": self.layout.to_json(),
            **self.provenance.to_json(),
            "criteria": [{**criteria.to_json(criterion), "count": own.count} for criterion, own in self.hits.items()],
            "curve_length": len(self.curve),
            "profile": profile_header,
        }
        arrays |= {f"hits/{index}": own.array for index, own in enumerate(self.hits.values())}
        return header, {**arrays, "seen": self.seen, "curve": self.curve}

    @classmethod
    def restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        layout = Layout.from_json(header["layout"])
        hits: dict[Criterion, Hits] = {}
        for index, entry in enumerate(header["criteria"]):
            criterion = criteria.from_json(entry)
            if criterion._counts_patterns:
                hits[criterion] = PatternHits(saved.array(f"hits/{index}", np.int64, (entry["count"],)))
            else:
                bits = saved.array(f"hits/{index}", np.uint8, BitHits.shape(layout.size, criterion._slots))
                hits[criterion] = BitHits(bits, criterion._slots)
        if not hits:
            raise ValueError("its header is not a coverage result's")
        restored = cls(
            layout,
            hits,
            Provenance.from_json(header),
            header["profile"] and Profile._restore(saved, header["profile"])._for(layout),
            saved.array("seen", np.float32, (2, layout.size)),
            saved.array("curve", np.int64, (header["curve_length"], 1 + len(hits))),
        )
        if [own.count for own in hits.values()] != [entry["count"] for entry in header["criteria"]]:
            raise ValueError("its hits do not add up to the counts in its header")
        return restored
