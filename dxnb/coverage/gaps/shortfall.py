"""Find the classes and the groups of clusters that hold too few test inputs. It works on counts alone."""

import math
from typing import NamedTuple

import numpy as np

from dxnb.core.types import Array

RATE = 0.05  # Of false alarms, shared evenly between the classes and the clusters.
# A real test set always differs a little from its training set, so a gap must hold less than this much of its share.
LEAST_SHARE = 0.5
_MISSING = 0.25  # A class with less of its share than this is reported whole, and not by its clusters.
_GROUP_SIZES = (1, 2, 3, 5, 8, 12, 18, 27, 40, 64)
_LEAST_GAIN = 1.5  # In log-likelihood, for a neighbouring cluster to join a gap.


class Members(NamedTuple):
    """Where each input of one set lies."""

    clusters: Array
    classes: Array  # Negative for none.


class Found(NamedTuple):
    """One gap: a class or some clusters, less the inputs that a gap of an earlier turn has taken."""

    turn: int
    whole_class: int | None
    clusters: tuple[int, ...]
    p_value: float  # Corrected for all that were tried.


def owners(found: list[Found], members: Members) -> Array:
    """For each input, the number of the gap that holds it, or -1."""
    owner = np.full(len(members.clusters), -1)
    for number, gap in sorted(enumerate(found), key=lambda pair: -pair[1].turn):
        is_class = gap.whole_class is not None
        owner[members.classes == gap.whole_class if is_class else np.isin(members.clusters, gap.clusters)] = number
    return owner


def counts(found: list[Found], members: Members, n_clusters: int) -> Array:
    """(gaps + 1, clusters): how many inputs each gap holds in each cluster. The last row is for those in none."""
    table = np.zeros((len(found) + 1, n_clusters), np.int64)
    np.add.at(table, (owners(found, members), members.clusters), 1)
    return table


def evidence(n_test: Array, expected: Array) -> Array:
    """The Poisson log-likelihood ratio of a shortfall, and 0 where there is none. It ranks gaps."""
    from scipy.special import rel_entr

    return np.where(n_test < expected, rel_entr(n_test, expected) - n_test + expected, 0)


class Shortfalls:
    """Tests groups of inputs that were chosen from the training set alone, so that the tests' counts are fair."""

    def __init__(self, test: Members, train: Members, distances: Array, touching: Array) -> None:
        """`distances` and `touching` are (clusters, clusters)."""
        self._test, self._train, self._touching = test, train, touching
        self._ratio = len(test.clusters) / len(train.clusters)
        self._n_classes = 1 + max(test.classes.max(), train.classes.max(), -1)
        # Each cluster with its nearest few, as in Kulldorff's scan statistic.
        ranks = np.argsort(np.argsort(distances, axis=1, kind="stable"), axis=1)
        sizes = [size for size in _GROUP_SIZES if size <= max(1, len(ranks) // 2)]
        self._groups = np.unique(np.concatenate([ranks < size for size in sizes]), axis=0)
        self._group_factor = self._correction(self._groups @ self._counts([], "clusters")[1], LEAST_SHARE)
        self._class_factor = self._correction(self._counts([], "classes")[1], 1)

    def detectable(self) -> float:
        """The least share of the training set that is reported if no test lies in it. 1 if there is none."""
        needed = math.log(self._group_factor / RATE) / math.log1p(LEAST_SHARE * self._ratio)
        sizes = self._groups @ self._counts([], "clusters")[1]
        least = max(needed, len(self._train.clusters) / len(self._touching))  # Less than a cluster cannot be seen.
        return least / len(self._train.clusters) if least <= sizes.max() else 1.0

    def found(self) -> list[Found]:
        """Worst first."""
        gaps = self._classes([], _MISSING)
        while gap := self._worst_clusters(gaps):
            gaps.append(gap)
        gaps += self._classes(gaps, LEAST_SHARE)
        n_test, n_train = (counts(gaps, it, len(self._touching))[:-1].sum(1) for it in (self._test, self._train))
        return [gaps[at] for at in np.argsort(-evidence(n_test, self._ratio * n_train), kind="stable")]

    def _classes(self, earlier: list[Found], most: float) -> list[Found]:
        n_test, n_train = self._counts(earlier, "classes")
        # That a class has no test at all is more than a small difference, so it is held against its whole share.
        p_values = self._class_factor * self._p_values(n_test, n_train, np.where(n_test, LEAST_SHARE, 1))
        is_gap = (p_values < RATE) & (n_test <= most * self._ratio * n_train)
        return [Found(len(earlier), int(at), (), float(p_values[at])) for at in np.flatnonzero(is_gap)]

    def _worst_clusters(self, earlier: list[Found]) -> Found | None:
        n_test, n_train = self._counts(earlier, "clusters")
        in_test, in_train = self._groups @ n_test, self._groups @ n_train
        p_values = self._group_factor * self._p_values(in_test, in_train, LEAST_SHARE)
        if not (p_values < RATE).any():
            return None
        best = np.argmax(np.where(p_values < RATE, evidence(in_test, self._ratio * in_train), -1))
        chosen = self._refined(self._groups[best] & (n_train > 0), n_test, self._ratio * n_train)
        return Found(len(earlier), None, tuple(np.flatnonzero(chosen).tolist()), float(p_values[best]))

    def _refined(self, chosen: Array, n_test: Array, expected: Array) -> Array:
        """A kind of input is seldom round. Let neighbours that lack tests join, and clusters that have them leave."""
        while True:
            signs = np.where(chosen, -1, 1)
            now = n_test @ chosen, expected @ chosen
            gains = evidence(now[0] + signs * n_test, now[1] + signs * expected) - evidence(*now)
            gains = np.where(chosen, gains, np.where(self._touching[chosen].any(0), gains - _LEAST_GAIN, 0))
            if gains.max() < 1e-6:
                return chosen
            chosen = chosen ^ (np.arange(len(chosen)) == gains.argmax())

    def _counts(self, earlier: list[Found], by: str) -> tuple[Array, Array]:
        """Of the test and the training inputs that no earlier gap holds."""

        def counted(members: Members) -> Array:
            groups = members.classes if by == "classes" else members.clusters
            size = self._n_classes if by == "classes" else len(self._touching)
            return np.bincount(groups[(owners(earlier, members) < 0) & (groups >= 0)], minlength=size)

        return counted(self._test), counted(self._train)

    def _p_values(self, n_test: Array, n_train: Array, share: Array | float) -> Array:
        """Of so few tests among a group's inputs. The training set is a sample too, and this test allows for that."""
        from scipy.special import bdtr

        odds = share * self._ratio
        return np.asarray(bdtr(n_test, n_test + n_train, odds / (1 + odds)))

    def _correction(self, n_train: Array, share: float) -> float:
        """Bonferroni's, without the groups that are too small ever to pass it (Tarone's), for half of the rate."""
        least = np.sort(self._p_values(np.zeros_like(n_train), n_train, share))
        counts = np.arange(1, len(least) + 2)
        return 2.0 * counts[np.argmax(np.searchsorted(least, RATE / 2 / counts) <= counts)]
