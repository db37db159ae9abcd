"""Find the classes, groups of clusters and ranges of a column that hold too few test inputs."""

import math
from typing import NamedTuple

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.gaps.ranges import ColumnRange, Ranges

RATE = 0.05  # Of false alarms, shared evenly among the classes, the clusters and a table's ranges.
# A real test set always differs a little from its training set, so a gap must hold less than this much of its share.
LEAST_SHARE = 0.5
# A class with less of its share is missing: a model gives it to some of the inputs that it gets wrong.
MISSING_SHARE = 0.25
_GROUP_SIZES = (1, 2, 3, 5, 8, 12, 18, 27, 40, 64)
_LEAST_GAIN = 1.5  # In log-likelihood, for a neighbouring cluster to join a gap.


class Members(NamedTuple):
    """Where each input of one set lies."""

    clusters: Array
    classes: Array  # Negative for none.
    cells: Array  # (inputs, columns), with no columns unless it is a table.


class Found(NamedTuple):
    """One gap: a class, a range or some clusters, less the inputs that a gap of an earlier turn has taken."""

    turn: int
    p_value: float  # Corrected for all that were tried.
    whole_class: int | None = None
    column_range: ColumnRange | None = None
    clusters: tuple[int, ...] = ()

    def holds(self, members: Members) -> Array:
        if self.whole_class is not None:
            return np.asarray(members.classes == self.whole_class)
        return self.column_range.holds(members.cells) if self.column_range else np.isin(members.clusters, self.clusters)


def owners(found: list[Found], members: Members) -> Array:
    """For each input, the number of the gap that holds it, or -1."""
    owner = np.full(len(members.clusters), -1)
    for number, gap in sorted(enumerate(found), key=lambda pair: -pair[1].turn):
        owner[gap.holds(members)] = number
    return owner


def counts(found: list[Found], members: Members, n_clusters: int) -> Array:
    """(gaps + 1, clusters): how many inputs each gap holds in each cluster. The last row is for those in none."""
    table = np.zeros((len(found) + 1, n_clusters), np.int64)
    np.add.at(table, (owners(found, members), members.clusters), 1)
    return table


class Shortfalls:
    """Tests groups of inputs that were chosen from the training set alone, so that the tests' counts are fair."""

    def __init__(self, test: Members, train: Members, distances: Array, touching: Array, ranges: Ranges) -> None:
        """`distances` and `touching` are (clusters, clusters)."""
        self._sets, self._touching, self._ranges = (test, train), touching, ranges
        self._ratio = len(test.clusters) / len(train.clusters)
        self._n_classes = 1 + max(test.classes.max(), train.classes.max())
        self._n_families = 1 + bool(self._n_classes) + bool(train.cells.shape[1])
        # Each cluster with its nearest few, as in Kulldorff's scan statistic.
        ranks = np.argsort(np.argsort(distances, axis=1, kind="stable"), axis=1)
        sizes = [size for size in _GROUP_SIZES if size <= max(1, len(ranks) // 2)]
        self._groups = np.unique(np.concatenate([ranks < size for size in sizes]), axis=0)
        self._group_sizes = self._groups @ self._by_cluster(train)
        self._group_factor = self._correction(self._group_sizes, LEAST_SHARE)
        self._range_factor = self._correction(ranges.counts(train.cells), LEAST_SHARE)
        self._class_factor = self._correction(self._by_class(train), 1)

    def detectable(self) -> float:
        """The least share of the training set that is reported if no test lies in it. 1 if there is none."""
        n_train = len(self._sets[1].clusters)
        needed = math.log(self._group_factor / RATE) / math.log1p(LEAST_SHARE * self._ratio)
        least = max(needed, n_train / len(self._touching))  # Less than a cluster cannot be seen.
        return least / n_train if least <= self._group_sizes.max() else 1.0

    def found(self) -> list[Found]:
        """Worst first. A class that is only scarce has its turn last, since a kind within it may be the cause."""
        gaps = self._classes([], MISSING_SHARE)
        while rivals := [*self._worst_range(gaps), *self._worst_clusters(gaps)]:
            gaps.append(max(rivals, key=lambda gap: self._evidence_for([*gaps, gap])[-1]))
        gaps += self._classes(gaps, LEAST_SHARE)
        return [gaps[at] for at in np.argsort(-self._evidence_for(gaps), kind="stable")]

    def _classes(self, earlier: list[Found], most: float) -> list[Found]:
        n_test, n_train = map(self._by_class, self._left_by(earlier))
        # That a class has no test at all is more than a small difference, so it is held against its whole share.
        p_values = self._class_factor * self._p_values(n_test, n_train, np.where(n_test, LEAST_SHARE, 1))
        is_gap = (p_values < RATE) & (n_test <= most * self._ratio * n_train)
        return [Found(len(earlier), float(p_values[at]), whole_class=int(at)) for at in np.flatnonzero(is_gap)]

    def _worst_range(self, earlier: list[Found]) -> list[Found]:
        n_test, n_train = (self._ranges.counts(members.cells) for members in self._left_by(earlier))
        worst = self._worst(n_test, n_train, self._range_factor)
        return [Found(len(earlier), worst[1], column_range=self._ranges[worst[0]])] if worst else []

    def _worst_clusters(self, earlier: list[Found]) -> list[Found]:
        n_test, n_train = map(self._by_cluster, self._left_by(earlier))
        if not (worst := self._worst(self._groups @ n_test, self._groups @ n_train, self._group_factor)):
            return []
        chosen = self._refined(self._groups[worst[0]] & (n_train > 0), n_test, n_train)
        return [Found(len(earlier), worst[1], clusters=tuple(np.flatnonzero(chosen).tolist()))]

    def _worst(self, n_test: Array, n_train: Array, factor: float) -> tuple[int, float] | None:
        """Its number and its p-value, among the groups that pass the test."""
        p_values = factor * self._p_values(n_test, n_train, LEAST_SHARE)
        if not (p_values < RATE).any():
            return None
        worst = int(np.argmax(np.where(p_values < RATE, self._evidence(n_test, n_train), -1)))
        return worst, float(p_values[worst])

    def _refined(self, chosen: Array, n_test: Array, n_train: Array) -> Array:
        """A kind of input is seldom round. Let neighbours that lack tests join, and clusters that have them leave."""
        while True:
            signs, now = np.where(chosen, -1, 1), (n_test @ chosen, n_train @ chosen)
            gains = self._evidence(now[0] + signs * n_test, now[1] + signs * n_train) - self._evidence(*now)
            gains = np.where(chosen, gains, np.where(self._touching[chosen].any(0), gains - _LEAST_GAIN, 0))
            if gains.max() < 1e-6:
                return chosen
            chosen = chosen ^ (np.arange(len(chosen)) == gains.argmax())

    def _left_by(self, gaps: list[Found]) -> list[Members]:
        """The test and the training inputs that none of them holds."""
        are_left = [owners(gaps, members) < 0 for members in self._sets]
        return [Members(*(part[left] for part in it)) for it, left in zip(self._sets, are_left, strict=True)]

    def _by_cluster(self, members: Members) -> Array:
        return np.bincount(members.clusters, minlength=len(self._touching))

    def _by_class(self, members: Members) -> Array:
        return np.bincount(members.classes[members.classes >= 0], minlength=self._n_classes)

    def _evidence_for(self, gaps: list[Found]) -> Array:
        return self._evidence(*(counts(gaps, members, len(self._touching))[:-1].sum(1) for members in self._sets))

    def _evidence(self, n_test: Array, n_train: Array) -> Array:
        """The Poisson log-likelihood ratio of a shortfall, and 0 where there is none."""
        from scipy.special import kl_div

        expected = self._ratio * n_train
        return np.where(n_test < expected, kl_div(n_test, expected), 0)

    def _p_values(self, n_test: Array, n_train: Array, share: Array | float) -> Array:
        """Of so few tests among a group's inputs. The training set is a sample too, and this test allows for that."""
        from scipy.special import bdtr

        odds = share * self._ratio
        return np.asarray(bdtr(n_test, n_test + n_train, odds / (1 + odds)))

    def _correction(self, n_train: Array, share: float) -> float:
        """Bonferroni's factor for one family, without the groups that are too small ever to pass (Tarone's)."""
        least = np.sort(self._p_values(np.zeros_like(n_train), n_train, share))
        tried = np.arange(1, len(least) + 2)
        is_enough = np.searchsorted(least, RATE / self._n_families / tried) <= tried
        return float(self._n_families * tried[is_enough.argmax()])
