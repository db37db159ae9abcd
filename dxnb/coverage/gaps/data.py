"""The records behind a `Gaps`, and their form in a file."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.gaps.clusters import Clusters
from dxnb.coverage.gaps.ranges import ColumnRange
from dxnb.coverage.gaps.shortfall import Found
from dxnb.coverage.surprise import rows
from dxnb.model.layout import Layout
from dxnb.store import archive


class GapMap(NamedTuple):
    """A sample of both sets, laid out in two dimensions."""

    xy: Array  # From 0 to 1.
    is_test: Array
    index: Array  # type: ignore[assignment]
    gap: Array  # The number of the region that it lies in, or -1.
    said: Array  # Its class, or a regressor's value. -1 for neither.
    inputs: list[Array]

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"xy": self.xy, "is_test": self.is_test, "index": self.index, "gap": self.gap, "said": self.said}
        inputs_header, inputs = rows.stored(self.inputs)
        header = {"arrays": archive.described(arrays), "inputs": inputs_header}
        return header, arrays | archive.inside("inputs", inputs)

    @classmethod
    def restore(cls, saved: archive.Archive, header: Mapping[str, Any]) -> Self:
        names = "xy", "is_test", "index", "gap", "said"
        xy, is_test, index, gap, said = (saved.as_described(name, header["arrays"][name]) for name in names)
        inputs = rows.restored(saved.within("inputs"), header["inputs"])
        if {xy.shape, *((*part.shape, 2) for part in (is_test, index, gap, said))} != {(len(inputs), 2)}:
            raise ValueError("the arrays of its map do not match")
        return cls(xy, is_test, index, gap, said, inputs)


@dataclasses.dataclass(frozen=True)
class Locator:
    """What it takes to tell which gap a new input lies in, and how much it is needed there."""

    layout: Layout
    weights: str
    clusters: Clusters
    found: list[Found]
    n_test: Array  # (gaps + 1, clusters), as from `shortfall.counts`.
    n_train: Array

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        own = self.clusters
        arrays = {"mean": own.mean, "deviation": own.deviation, "basis": own.basis, "centres": own.centres}
        arrays |= {"n_test": self.n_test, "n_train": self.n_train}
        found = [
            {"turn": turn, "p_value": p_value, "class": whole_class, "range": column_range, "clusters": clusters}
            for turn, p_value, whole_class, column_range, clusters in self.found
        ]
        header = {"layout": self.layout.to_json(), "weights": self.weights, "found": found}
        return {**header, "sizes": [*own.basis.shape, len(own.centres)]}, arrays

    @classmethod
    def restore(cls, saved: archive.Archive, header: Mapping[str, Any]) -> Self:
        n_features, n_dimensions, n_clusters = header["sizes"]
        clusters = Clusters(
            saved.array("mean", np.float32, (n_features,)),
            saved.array("deviation", np.float32, (n_features,)),
            saved.array("basis", np.float32, (n_features, n_dimensions)),
            saved.array("centres", np.float32, (n_clusters, n_dimensions)),
        )
        found = [
            Found(
                int(it["turn"]),
                float(it["p_value"]),
                None if it["class"] is None else int(it["class"]),
                it["range"] and ColumnRange(int(it["range"][0]), float(it["range"][1]), float(it["range"][2])),
                tuple(map(int, it["clusters"])),
            )
            for it in header["found"]
        ]
        n_test, n_train = (saved.array(name, np.int64, (len(found) + 1, n_clusters)) for name in ("n_test", "n_train"))
        return cls(Layout.from_json(header["layout"]), str(header["weights"]), clusters, found, n_test, n_train)
