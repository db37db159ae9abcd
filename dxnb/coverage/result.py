"""The result of measuring: plain NumPy data that holds no model."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import display
from dxnb.core.errors import Error
from dxnb.core.types import Array, frozen
from dxnb.coverage import criteria, merge, summary
from dxnb.coverage.by_layer import ByLayer
from dxnb.coverage.criteria import TKNP, Criterion, Key
from dxnb.coverage.profile_result import Profile
from dxnb.model.layout import Layout, NeuronGroup
from dxnb.store import archive
from dxnb.store.result import Saveable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Provenance:
    weights: str
    n_inputs: int = 0
    n_training: int = 0  # Inputs that ran in training mode.
    n_unsound: int = 0  # Inputs that made some neuron NaN or infinite.
    n_patterns_lost: int = 0
    complete: bool = True
    is_difference: bool = False
    warnings: tuple[str, ...] = ()  # Those that no other field accounts for.

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "n_inputs": self.n_inputs,
            "n_training": self.n_training,
            "n_unsound": self.n_unsound,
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


class Coverage(Saveable):
    """What a set of inputs reached. `dxnb.cover` and monitors make one, and `dxnb.load` opens one.

    `cov["kmnc"]` or `cov[dxnb.KMNC(1000)]` is a fraction from 0 to 1, and TKNP a count.
    `cov | other` is the union, and `cov - other` what only `cov` reaches.
    """

    _kind = "coverage"

    def __init__(
        self,
        layout: Layout,
        hits: Mapping[Criterion, Array],
        provenance: Provenance,
        profile: Profile | None,
        seen: Array,
        curve: Array | None = None,
    ) -> None:
        self._layout = layout
        # A row of packed bits for each neuron; for TKNP, the sorted hashes.
        self._hits = {criterion: frozen(bits) for criterion, bits in hits.items()}
        self._provenance = provenance
        self._profile = profile
        self._seen = frozen(seen)  # Each neuron's lowest and highest value.
        self.criteria = tuple(hits)
        self.neurons = layout.neurons
        self.n_neurons = layout.size
        self.n_inputs = provenance.n_inputs
        self.complete = provenance.complete
        self.left_out = dict(layout.left_out)
        # Rows of the inputs seen so far, then each criterion's count.
        self._curve = frozen([[self.n_inputs, *map(self._count, hits)]] if curve is None else curve, np.int64)

    @classmethod
    def _empty(cls, layout: Layout, measured: tuple[Criterion, ...], profile: Profile | None) -> Self:
        hits = {
            c: np.empty(0, np.int64) if isinstance(c, TKNP) else np.zeros(_packed_shape(c, layout), np.uint8)
            for c in measured
        }
        seen = np.repeat(np.array([[np.inf], [-np.inf]], np.float32), layout.size, axis=1)
        return cls(layout, hits, Provenance(profile._weights if profile else ""), profile, seen)

    def _blank(self) -> Self:
        """The same measurement of no inputs."""
        blank = self._empty(self._layout, self.criteria, self._profile)
        blank._provenance = Provenance(self._provenance.weights)
        return blank

    def _with_warnings(self, warnings: Iterable[str]) -> Self:
        if (kept := tuple(dict.fromkeys([*self._provenance.warnings, *warnings]))) == self._provenance.warnings:
            return self
        provenance = dataclasses.replace(self._provenance, warnings=kept)
        return type(self)(self._layout, self._hits, provenance, self._profile, self._seen, self._curve)

    def __getitem__(self, criterion: Key) -> float:
        found = criteria.find(criterion, self.criteria)
        return figure(found, self._count(found), self.n_neurons)

    def __iter__(self) -> Iterator[Criterion]:
        return iter(self.criteria)

    def __contains__(self, criterion: object) -> bool:
        return any(criterion in (measured, measured.name) for measured in self.criteria)

    @property
    def layers(self) -> Mapping[str, "LayerCoverage"]:
        """The result for each counted layer, in the order they run."""
        return ByLayer({group.key: LayerCoverage(self, group, span) for group, span in self._layout.spans()})

    @property
    def notes(self) -> list[str]:
        """Whatever a reader should know before citing the figures."""
        return summary.notes(self)

    def uncovered(self, criterion: Key) -> list[tuple[str, int]]:
        """The (layer, index) of each neuron that has no hit at all."""
        counts = self._per_neuron[self._by_neuron(criterion)]
        return [(g.key, int(i)) for g, span in self._layout.spans() for i in np.flatnonzero(counts[span] == 0)]

    def unreachable(self, criterion: Key) -> list[tuple[str, int]]:
        """Those uncovered neurons that no input could cover: under layer scaling, a layer's only value."""
        found = self._by_neuron(criterion)
        return [(g.key, i) for g in self._layout.groups if not found._can_reach(g) for i in range(g.width)]

    def __or__(self, other: "Coverage") -> "Coverage":
        return merge.union(self, other)

    def __sub__(self, other: "Coverage") -> "Coverage":
        return merge.difference(self, other)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        profile_header, arrays = self._profile._stored() if self._profile else (None, {})
        header = {
            "layout": self._layout.to_json(),
            **self._provenance.to_json(),
            "criteria": [{**criteria.to_json(c), "count": self._count(c)} for c in self.criteria],
            "curve_length": len(self._curve),
            "profile": profile_header,
        }
        arrays |= {f"hits/{index}": bits for index, bits in enumerate(self._hits.values())}
        return header, {**arrays, "seen": self._seen, "curve": self._curve}

    def plot(self, criterion: Key | None = None) -> "Figure":
        """A matplotlib figure: the neurons under one criterion, all the figures, and their growth."""
        return display.figure(
            self._kind, self, self.criteria[0] if criterion is None else criteria.find(criterion, self.criteria)
        )

    def __repr__(self) -> str:
        return summary.coverage_text(self)

    @functools.cached_property
    def _per_neuron(self) -> dict[Criterion, Array]:
        counted = {c: bits for c, bits in self._hits.items() if not isinstance(c, TKNP)}
        return {c: np.bitwise_count(bits).sum(1, dtype=np.int64) for c, bits in counted.items()}

    def _count(self, criterion: Criterion) -> int:
        return len(self._hits[criterion]) if isinstance(criterion, TKNP) else int(self._per_neuron[criterion].sum())

    def _by_neuron(self, criterion: Key) -> Criterion:
        found = criteria.find(criterion, self.criteria)
        if isinstance(found, TKNP):
            raise Error(f"{found} has no figure by layer or neuron, since a pattern spans all layers. Ask for 'tknc'.")
        return found

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        layout = Layout.from_json(header["layout"])
        hits: dict[Criterion, Array] = {}
        for index, entry in enumerate(header["criteria"]):
            criterion = criteria.from_json(entry)
            if isinstance(criterion, TKNP):
                hits[criterion] = saved.array(f"hits/{index}", np.int64, (entry["count"],))
            else:
                hits[criterion] = saved.array(f"hits/{index}", np.uint8, _packed_shape(criterion, layout))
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
        if [restored._count(criterion) for criterion in hits] != [entry["count"] for entry in header["criteria"]]:
            raise ValueError("its hits do not add up to the counts in its header")
        return restored


class LayerCoverage:
    """One layer's part of a result. `layer["nc"]` is a fraction from 0 to 1."""

    def __init__(self, whole: Coverage, group: NeuronGroup, span: slice) -> None:
        self._whole, self._group, self._span = whole, group, span
        self.n_neurons = group.width

    def __getitem__(self, criterion: Key) -> float:
        found = self._whole._by_neuron(criterion)
        return figure(found, self._count(found), self.n_neurons)

    def hits(self, criterion: Key) -> Array:
        """A row of bools for each neuron: its k sections, its lower and upper corner, or a single flag."""
        found = self._whole._by_neuron(criterion)
        return np.unpackbits(self._whole._hits[found][self._span], axis=1, count=found._slots).astype(bool)

    def __repr__(self) -> str:
        figures = [summary.shown(c, self._count(c), self.n_neurons) + f" {c}" for c in self._whole._per_neuron]
        return f"<{', '.join([f'{self.n_neurons:,} neurons', *figures])}>"

    def _count(self, criterion: Criterion) -> int:
        return int(self._whole._per_neuron[criterion][self._span].sum())


def figure(criterion: Criterion, count: int, n_neurons: int) -> float:
    return count if isinstance(criterion, TKNP) else count / max(1, n_neurons * criterion._slots)


def _packed_shape(criterion: Criterion, layout: Layout) -> tuple[int, int]:
    return layout.size, -(-criterion._slots // 8)
