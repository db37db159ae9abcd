"""The profile: what each neuron did on the training set."""

import copy
import functools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.backends.base import Backend
from dxnb.core import checks, display
from dxnb.core.digest import digest
from dxnb.core.text import INCOMPLETE, number, printable, table
from dxnb.core.types import Array, frozen
from dxnb.coverage.by_layer import ByLayer
from dxnb.coverage.guards import guards
from dxnb.coverage.layout_text import footnotes, scope
from dxnb.coverage.surprise.knowledge import Knowledge
from dxnb.model.layout import Layout
from dxnb.store import archive
from dxnb.store.result import Saveable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIELDS = ("low", "high", "mean", "std", "guard_below", "guard_above")


class Profile(Saveable):
    """Each neuron's range on the training set, and how its inputs look from inside the model.

    `dxnb.profile` makes one, and `dxnb.load` opens one.
    `low`, `high`, `mean` and `std` map each layer's key to a float32 array with a value per neuron.
    """

    _kind = "profile"

    def __init__(
        self,
        layout: Layout,
        flat: Mapping[str, Array],
        *,
        weights: str,
        n_inputs: int,
        input_ranges: Sequence[tuple[float, float] | None],
        complete: bool,
        columns: list[str] | None,
        knowledge: Knowledge | None = None,
    ) -> None:
        self._layout, self._knowledge = layout, knowledge
        self._flat = {name: frozen(flat[name], np.float32) for name in _FIELDS}
        self._guards = [self._flat["guard_below"], self._flat["guard_above"]]
        self._weights, self._columns = weights, columns
        self._input_ranges = list(input_ranges)
        self.n_inputs = n_inputs
        self.complete = complete
        self.neurons = layout.neurons
        self.n_neurons = layout.size
        self.low, self.high, self.mean, self.std = (
            ByLayer({group.key: self._flat[name][span] for group, span in layout.spans()}) for name in _FIELDS[:4]
        )

    def plot(self) -> "Figure":
        """A matplotlib figure of every neuron's range."""
        return display.figure(self._kind, self)

    def save(self, path: str | os.PathLike[str], *, examples: bool = False) -> None:
        """Write a `.dxnb` file, which holds no model. An earlier file is replaced only once the new one is whole.

        With `examples=True` the file also holds up to 2,000 of the training inputs themselves, for `dxnb.surprise`
        to show beside the oddest inputs.
        """
        archive.write(path, self._kind, *self._stored(with_examples=checks.flag("examples", examples)))

    def __repr__(self) -> str:
        rows = [["layer", "neurons", "lowest", "highest", "constant"]]
        for key, low in self.low.items():
            high = self.high[key]
            rows.append([key, f"{len(low):,}", number(low.min()), number(high.max()), f"{(low == high).sum():,}"])
        title = f"Profile of {self._layout.model_name}: {scope(self._layout, self.n_inputs)}"
        lines = [title, "", *table(rows), "", *footnotes(self._layout)]
        if self._knowledge is None:
            lines.append("It serves the six criteria. For surprise and drift, make it again with dxnb.profile.")
        return "\n".join(map(printable, lines if self.complete else [*lines, INCOMPLETE]))

    @functools.cached_property
    def _fingerprint(self) -> str:
        return digest([self._weights, *self._flat.values()])

    def _corners(self, sigma: float) -> tuple[Array, Array]:
        """The values strictly beyond which a corner is hit."""
        flat = self._flat
        reach = np.float32(sigma) * flat["std"]
        below, above = (np.maximum(reach, guard) for guard in self._guards)
        return flat["low"] - below, flat["high"] + above

    def _guarded_for(self, backend: Backend) -> Self:
        """In place. The device that measures may round more than the one that profiled."""
        own = guards(backend, self._layout, self._flat["low"], self._flat["high"], np.zeros(self.n_neurons))
        self._guards = list(map(np.maximum, self._guards, own))
        return self

    def _without_surprise(self) -> Self:
        """The ranges alone, for a worker or a coverage result."""
        bare = copy.copy(self)
        bare._knowledge = None
        return bare

    def _for(self, layout: Layout) -> "Profile":
        """The ranges alone, for some or all of the layers, under the names that they have in `layout`."""
        columns = self._layout.columns_of(layout.groups)
        return Profile(
            layout,
            {name: np.concatenate([values[span] for span in columns]) for name, values in self._flat.items()},
            weights=self._weights,
            n_inputs=self.n_inputs,
            input_ranges=self._input_ranges,
            complete=self.complete,
            columns=self._columns,
        )

    def _stored(self, *, with_examples: bool = False) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {
            "layout": self._layout.to_json(),
            "weights": self._weights,
            "fingerprint": self._fingerprint,
            "n_inputs": self.n_inputs,
            "input_ranges": self._input_ranges,
            "complete": self.complete,
            "columns": self._columns,
        }
        arrays = archive.inside("profile", self._flat)
        if self._knowledge:
            header["surprise"], own = self._knowledge.stored(with_examples=with_examples)
            arrays |= archive.inside("surprise", own)
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        layout = Layout.from_json(header["layout"])
        known = header.get("surprise")
        restored = cls(
            layout,
            {name: saved.array(f"profile/{name}", np.float32, (layout.size,)) for name in _FIELDS},
            weights=str(header["weights"]),
            n_inputs=int(header["n_inputs"]),
            input_ranges=[ends and (float(ends[0]), float(ends[1])) for ends in header["input_ranges"]],
            complete=bool(header["complete"]),
            columns=archive.names_for(header.get("columns")),
            knowledge=Knowledge.restore(saved.within("surprise"), known, layout) if known else None,
        )
        if restored._fingerprint != header["fingerprint"]:
            raise ValueError("its profile does not match its fingerprint")
        return restored
