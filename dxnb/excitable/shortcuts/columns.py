"""Candidates in a table: a column whose value alone tells the label."""

import functools
from collections.abc import Iterator

import numpy as np

from dxnb.core.types import Array
from dxnb.excitable.shortcuts.grid import Box
from dxnb.excitable.shortcuts.transplant import Candidate, Transplanter

LEAST_RISE = 0.5
_PURITY = 0.9  # Of the rows that have a telling value, the share that must be of the class.
_LEAST_ROWS, _N_BINS, _MOST_CANDIDATES = 10, 32, 200


def candidates(transplanter: Transplanter) -> Iterator[Candidate]:
    """Those that tell of the most rows."""
    x, labels = transplanter.x, transplanter.labels
    found = []
    for column in range(x.shape[1]):
        edges = _edges(x[:, column], labels)
        bins = _binned(edges, x[:, column])
        counts = np.zeros((len(edges) + 2, labels.max() + 1))
        np.add.at(counts, (bins, labels), 1)
        is_telling = (counts >= _PURITY * counts.sum(1, keepdims=True)) & (counts >= _LEAST_ROWS)
        for label in np.flatnonzero(is_telling.any(0)).tolist():
            carries = functools.partial(_carries, column, edges, is_telling[:, label])
            donors = transplanter.generator.permutation(np.flatnonzero(carries(x) & (labels == label)))
            found.append(Candidate(label, Box(0, column, 1, 1), donors, carries, LEAST_RISE, is_mark=False))
    yield from sorted(found, key=lambda candidate: -len(candidate.donors))[:_MOST_CANDIDATES]


def _edges(values: Array, labels: Array) -> Array:
    """Where a decision tree on this column alone would split it."""
    from sklearn.tree import DecisionTreeClassifier

    is_known = ~np.isnan(values)
    distinct, ranks = np.unique(values[is_known], return_inverse=True)
    if len(distinct) < 2:
        return distinct[:0]
    tree = DecisionTreeClassifier(max_leaf_nodes=_N_BINS, min_samples_leaf=_LEAST_ROWS, min_impurity_decrease=0.005)
    splits = tree.fit(ranks[:, None], labels[is_known]).tree_
    last_below = np.sort(splits.threshold[splits.children_left >= 0]).astype(int)
    return np.asarray((distinct[last_below] + distinct[last_below + 1]) / 2)


def _binned(edges: Array, values: Array) -> Array:
    """Missing values have the last bin."""
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def _carries(column: int, edges: Array, is_telling: Array, x: Array) -> Array:
    return np.asarray(is_telling[_binned(edges, x[:, column])])
