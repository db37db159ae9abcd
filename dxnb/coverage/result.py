"""The result of measuring: plain NumPy data that holds no model."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import display
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.coverage import criteria, merge, summary
from dxnb.coverage.by_layer import ByLayer
from dxnb.coverage.criteria import Criterion, Key
from dxnb.coverage.data import CoverageData
from dxnb.store import archive
from dxnb.store.result import Saveable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Coverage(Saveable):
    """What a set of inputs reached. `dxnb.cover` and monitors make one, and `dxnb.load` opens one.

    `cov["kmnc"]` or `cov[dxnb.KMNC(1000)]` is a fraction from 0 to 1, and TKNP a count.
    `cov | other` is the union, and `cov - other` what only `cov` reaches.
    """

    _kind = "coverage"

    def __init__(self, data: CoverageData) -> None:
        self._data = data
        self.criteria = tuple(data.hits)
        self.neurons = data.layout.neurons
        self.n_neurons = data.layout.size
        self.n_inputs = data.provenance.n_inputs
        self.complete = data.provenance.complete
        self.left_out = dict(data.layout.left_out)

    def __getitem__(self, criterion: Key) -> float:
        found = criteria.find(criterion, self.criteria)
        return summary.figure(found, self._data.hits[found].count, self.n_neurons)

    def __iter__(self) -> Iterator[Criterion]:
        return iter(self.criteria)

    def __contains__(self, criterion: object) -> bool:
        return any(criterion in (measured, measured.name) for measured in self.criteria)

    @property
    def layers(self) -> Mapping[str, "LayerCoverage"]:
        """The result for each counted layer, in the order they run."""
        return ByLayer({group.key: LayerCoverage(self._data, span) for group, span in self._data.layout.spans()})

    @property
    def notes(self) -> list[str]:
        """Whatever a reader should know before citing the figures."""
        return summary.notes(self._data)

    def uncovered(self, criterion: Key) -> list[tuple[str, int]]:
        """The (layer, index) of each neuron that has no hit at all."""
        counts = self._data.bit_hits[_by_neuron(criterion, self._data)].by_neuron
        return [(g.key, int(i)) for g, span in self._data.layout.spans() for i in np.flatnonzero(counts[span] == 0)]

    def unreachable(self, criterion: Key) -> list[tuple[str, int]]:
        """Those uncovered neurons that no input could cover: under layer scaling, a layer's only value."""
        found = _by_neuron(criterion, self._data)
        return [(g.key, i) for g in self._data.layout.groups if not found._can_reach(g) for i in range(g.width)]

    def __or__(self, other: "Coverage") -> "Coverage":
        return Coverage(merge.union(self._data, _data_to_merge(other)))

    def __sub__(self, other: "Coverage") -> "Coverage":
        return Coverage(merge.difference(self._data, _data_to_merge(other)))

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return self._data.stored()

    def plot(self, criterion: Key | None = None) -> "Figure":
        """A matplotlib figure: the neurons under one criterion, all the figures, and their growth."""
        return display.figure(
            self._kind, self, self.criteria[0] if criterion is None else criteria.find(criterion, self.criteria)
        )

    def __repr__(self) -> str:
        return summary.coverage_text(self._data)

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        return cls(CoverageData.restore(saved, header))


class LayerCoverage:
    """One layer's part of a result. `layer["nc"]` is a fraction from 0 to 1."""

    def __init__(self, data: CoverageData, span: slice) -> None:
        self._data, self._span = data, span
        self.n_neurons = int(span.stop - span.start)

    def __getitem__(self, criterion: Key) -> float:
        found = _by_neuron(criterion, self._data)
        return summary.figure(found, self._count(found), self.n_neurons)

    def hits(self, criterion: Key) -> Array:
        """A row of bools for each neuron: its k sections, its lower and upper corner, or a single flag."""
        return self._data.bit_hits[_by_neuron(criterion, self._data)].flags(self._span).astype(bool)

    def __repr__(self) -> str:
        figures = [summary.shown(c, self._count(c), self.n_neurons) + f" {c}" for c in self._data.bit_hits]
        return f"<{', '.join([f'{self.n_neurons:,} neurons', *figures])}>"

    def _count(self, criterion: Criterion) -> int:
        return int(self._data.bit_hits[criterion].by_neuron[self._span].sum())


def _by_neuron(criterion: Key, data: CoverageData) -> Criterion:
    found = criteria.find(criterion, list(data.hits))
    if found not in data.bit_hits:
        raise Error(f"{found} has no figure by layer or neuron, since a pattern spans all layers. Ask for 'tknc'.")
    return found


def _data_to_merge(other: object) -> CoverageData:
    if not isinstance(other, Coverage):
        raise Error(
            f"A Coverage merges only with another, not with a {type(other).__name__}. "
            "Pass mon.coverage, or a result of dxnb.cover."
        )
    return other._data
