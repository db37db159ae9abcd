"""Split a training set into clusters of inputs that look alike from inside a model."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dxnb.core.types import Array

_MOST_CLUSTERS, _LEAST_MEAN_SIZE = 128, 10
_N_DIMENSIONS, _N_FITTED, _N_ROUNDS = 32, 10_000, 10
_FARTHEST = 8  # In standard deviations. A table's outliers would otherwise take up the main directions.
_CHUNK = 4096
_BORDER = 0.05  # Two clusters touch if this share of the smaller one lies between them.


class Nearest(NamedTuple):
    """For each input, its nearest cluster, the next nearest, and the squared distance to the first."""

    first: Array
    second: Array
    distance: Array


@dataclasses.dataclass(frozen=True)
class Clusters:
    """k-means on the main directions of standardised features."""

    mean: Array  # (features,)
    deviation: Array
    basis: Array  # (features, dimensions)
    centres: Array  # (clusters, dimensions)

    @classmethod
    def fit(cls, features: Array, widths: Sequence[int], seed: int) -> Self:
        """`features` is (inputs, features), and holds layers of these `widths` side by side."""
        sample = features[np.random.default_rng(seed).permutation(len(features))[:_N_FITTED]]
        layers = np.split(sample.std(0, dtype=np.float64), np.cumsum(widths)[:-1])
        # The floor keeps a neuron that hardly ever fires from counting as much as the others.
        deviation = np.concatenate([own + 0.25 * (own.mean() or 1) for own in layers]).astype(np.float32)
        mean = sample.mean(0, dtype=np.float64).astype(np.float32)
        weights = np.repeat([np.sqrt(min(width, _N_DIMENSIONS) / width) for width in widths], widths)
        standard = _standardised(sample, mean, deviation)
        variances, directions = np.linalg.eigh(standard.T @ standard * np.outer(weights, weights) / len(sample))
        variances, directions = variances[::-1][:_N_DIMENSIONS], directions[:, ::-1][:, :_N_DIMENSIONS]
        # Half-way to whitening. The largest directions tell the classes apart, and the kinds within one lie in others.
        stretch = (np.abs(variances) + 1e-3 * (variances[0] or 1)) ** -0.25
        basis = (weights[:, None] * directions * stretch).astype(np.float32)
        return cls(mean, deviation, basis, _k_means(standard @ basis, seed))

    def embedded(self, features: Array) -> Array:
        """(inputs, dimensions): in the space of the centres."""
        return np.concatenate([_standardised(it, self.mean, self.deviation) @ self.basis for it in _chunks(features)])

    def distances(self, points: Array) -> Array:
        """(points, clusters), squared."""
        squared = (points**2).sum(1, keepdims=True) + (self.centres**2).sum(1) - 2 * points @ self.centres.T
        return np.asarray(np.maximum(squared, 0))

    def nearest(self, points: Array) -> Nearest:
        parts = []
        for chunk in _chunks(points):
            distances, rows = self.distances(chunk), np.arange(len(chunk))
            first = distances.argmin(1)
            least = distances[rows, first]
            distances[rows, first] = np.inf
            parts.append((first, distances.argmin(1), least))
        return Nearest(*map(np.concatenate, zip(*parts, strict=True)))

    def touching(self, nearest: Nearest) -> Array:
        """(clusters, clusters): do the two share a border, by where these inputs lie?"""
        size = len(self.centres)
        between = np.bincount(nearest.first * size + nearest.second, minlength=size**2).reshape(size, size)
        return np.asarray(between + between.T > _BORDER * np.minimum.outer(between.sum(1), between.sum(1)))


def _standardised(features: Array, mean: Array, deviation: Array) -> Array:
    return np.asarray(((features - mean) / deviation).clip(-_FARTHEST, _FARTHEST))


def _chunks(rows: Array) -> list[Array]:
    return np.array_split(rows, 1 + len(rows) // _CHUNK)


def _k_means(points: Array, seed: int) -> Array:
    """From random inputs, so that the clusters come out of like size and do not chase outliers."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    count = int(np.clip(len(points) // _LEAST_MEAN_SIZE, 1, _MOST_CLUSTERS))
    k_means = KMeans(count, init="random", n_init=1, max_iter=_N_ROUNDS, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of fewer distinct inputs.
        k_means.fit(points)
    return np.asarray(k_means.cluster_centers_[np.unique(k_means.labels_)], np.float32)


def ranks_within(groups: Array, values: Array) -> Array:
    """Each value's rank among those of its group, from 0 for the lowest."""
    order = np.lexsort((values, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
