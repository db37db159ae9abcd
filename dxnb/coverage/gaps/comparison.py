"""Compare what was kept of the two sets, and describe each gap. It needs no model."""

from collections.abc import Sequence

import numpy as np

from dxnb.core.types import Array, frozen
from dxnb.coverage.gaps import flat_map, shortfall
from dxnb.coverage.gaps.clusters import Clusters, ranks_within
from dxnb.coverage.gaps.columns import plain_column, telling_columns
from dxnb.coverage.gaps.data import GapMap
from dxnb.coverage.gaps.ranges import ColumnRange, Ranges
from dxnb.coverage.gaps.region import Region
from dxnb.coverage.gaps.result import Names
from dxnb.coverage.gaps.sample import Kept
from dxnb.coverage.gaps.shortfall import Members, Shortfalls

_N_EXAMPLES = 10
_MOST_POINTS, _MOST_MAP_BYTES = 1250, 2**23  # Of each set.


class _Placed:
    """One set among the clusters."""

    def __init__(self, kept: Kept, clusters: Clusters, *, has_classes: bool) -> None:
        self.kept, self.points = kept, clusters.embedded(kept.features)
        self.nearest = clusters.nearest(self.points)
        classes = kept.said if has_classes else np.full(len(kept.said), -1)
        self.members = Members(self.nearest.first, classes, kept.cells)


class SetComparison:
    """The gaps between two samples, with what it takes to show them."""

    def __init__(self, test: Kept, train: Kept, widths: Sequence[int], seed: int, *, has_classes: bool) -> None:
        """`has_classes` says that each input has exactly one, so that a whole one can be missing."""
        self.clusters, self._seed = Clusters.fit(train.features, widths, seed), seed
        self._test, self._train = (_Placed(it, self.clusters, has_classes=has_classes) for it in (test, train))
        between = self.clusters.distances(self.clusters.centres)
        touching = self.clusters.touching(self._train.nearest)
        first_row = train.inputs[0] if train.cells.shape[1] else ()
        ranges = Ranges(train.cells, np.array([isinstance(cell, str | bytes) for cell in first_row]))
        shortfalls = Shortfalls(self._test.members, self._train.members, between, touching, ranges)
        self.found, self.detectable = shortfalls.found(), shortfalls.detectable()
        self.n_test, self.n_train = (
            shortfall.counts(self.found, it.members, len(between)) for it in (self._test, self._train)
        )

    def unseen_classes(self) -> list[int]:
        """Those that have training inputs and no test, but too few of the former to count as gaps."""
        seen = [-1, *np.unique(self._test.members.classes), *(it.whole_class for it in self.found)]
        return [it for it in np.unique(self._train.members.classes).tolist() if it not in seen]

    def described(self, names: Names, table: Array | None) -> tuple[list[Region], GapMap]:
        """`table` holds the kept training inputs, if they are rows."""
        train, owner = self._train.kept, shortfall.owners(self.found, self._train.members)
        # From each cluster in proportion, and from its middle outwards.
        clusters = self._train.nearest.first
        cells = (owner + 1) * len(self.clusters.centres) + clusters
        order = np.argsort((ranks_within(cells, self._train.nearest.distance) + 0.5) / np.bincount(cells)[cells])
        members = [order[owner[order] == rank] for rank in range(len(self.found))]
        examples = [rows[np.isin(rows, train.shown)][:_N_EXAMPLES] for rows in members]
        on_map = np.unique(np.concatenate([self._drawn(train), *examples]))
        regions = []
        for rank, (gap, rows) in enumerate(zip(self.found, members, strict=True)):
            said = train.said[rows]
            columns = {} if table is None else _columns(table, owner[train.shown] == rank, gap.column_range, names)
            regions.append(
                Region(
                    frozen(train.places[rows], np.int64),
                    int(self.n_test[rank].sum()),
                    len(rows) * len(self._test.points) / len(owner),
                    gap.p_value,
                    _shares(said, names),
                    None if gap.whole_class is None else class_name(gap.whole_class, names),
                    columns,
                    gap.column_range is not None,
                    _usual_outputs(said),
                    tuple(np.searchsorted(on_map, examples[rank]).tolist()),
                )
            )
        return regions, self._map(on_map, self._drawn(self._test.kept))

    def _drawn(self, kept: Kept) -> Array:
        count = min(_MOST_POINTS, max(100, _MOST_MAP_BYTES // max(1, kept.inputs[0].nbytes)))
        return np.sort(np.random.default_rng(self._seed).permutation(kept.shown)[:count])

    def _map(self, train_rows: Array, test_rows: Array) -> GapMap:
        sides = (self._train, train_rows), (self._test, test_rows)
        xy = flat_map.positions(self.clusters, np.concatenate([it.points[rows] for it, rows in sides]), self._seed)
        return GapMap(
            xy,
            np.arange(len(xy)) >= len(train_rows),
            np.concatenate([it.kept.places[rows] for it, rows in sides]),
            np.concatenate([shortfall.owners(self.found, it.members)[rows] for it, rows in sides]),
            np.concatenate([it.kept.said[rows] for it, rows in sides]),
            [it.kept.inputs[at] for it, rows in sides for at in np.searchsorted(it.kept.shown, rows)],
        )


def class_name(number: int, names: Names) -> str:
    return names.classes[number] if names.classes else str(number)


def _columns(table: Array, is_inside: Array, own: ColumnRange | None, names: Names) -> dict[str, str]:
    """A range's own column comes first."""
    columns = names.columns or [f"column {at}" for at in range(table.shape[1])]
    telling = telling_columns(table, is_inside, columns)
    if own is None:
        return telling
    values, text = plain_column(table[:, own.column]), own.text()
    if values.dtype.kind == "U":
        text = next(iter(values[is_inside].tolist()), "one rare word")
    telling.pop(columns[own.column], None)
    return {columns[own.column]: text, **telling}


def _shares(said: Array, names: Names) -> dict[str, float]:
    if said.dtype.kind == "f":
        return {}
    counts, shares = np.bincount(said[said >= 0]), dict[str, float]()
    for at in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        name = class_name(at, names)  # Two classes may have one name.
        shares[name] = shares.get(name, 0) + float(counts[at] / len(said))
    return shares


def _usual_outputs(said: Array) -> tuple[float, ...]:
    values = said[np.isfinite(said)] if said.dtype.kind == "f" else said[:0]
    return tuple(np.percentile(values, [10, 90]).tolist()) if len(values) else ()
