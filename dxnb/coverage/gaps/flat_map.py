"""Lay inputs out in two dimensions, so that like ones lie together."""

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.gaps.clusters import Clusters

_LEAST_FOR_TSNE, _PERPLEXITY, _N_ROUNDS = 16, 8, 300
_N_ANCHORS, _SOFTNESS = 4, 0.25


def positions(clusters: Clusters, points: Array, seed: int) -> Array:
    """(points, 2), from 0 to 1. t-SNE of every point would take seconds, so it places the centres alone."""
    centred = points - points.mean(0)
    main = np.zeros((points.shape[1], 2))
    main[:, : points.shape[1]] = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    xy = centred @ main
    if len(clusters.centres) >= _LEAST_FOR_TSNE and points.shape[1] > 2:
        xy = _among_centres(clusters, points, main, seed)
    spans = np.ptp(xy, axis=0)
    return np.where(spans > 0, (xy - xy.min(0)) / np.where(spans > 0, spans, 1), 0.5).astype(np.float32)


def _among_centres(clusters: Clusters, points: Array, main: Array, seed: int) -> Array:
    """Each point goes between its nearest centres, and aside by what they leave unexplained."""
    from scipy.spatial import KDTree
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=_PERPLEXITY, max_iter=_N_ROUNDS, method="exact", random_state=seed % 2**32)
    anchors = tsne.fit_transform(clusters.centres)
    distances = clusters.distances(points)
    nearest = np.argsort(distances, axis=1)[:, :_N_ANCHORS]
    distances = np.take_along_axis(distances, nearest, 1)
    weights = np.exp((distances[:, :1] - distances) / (_SOFTNESS * distances[:, :1] + 1e-12))[..., None]
    weights /= weights.sum(1, keepdims=True)
    aside = (points - (weights * clusters.centres[nearest]).sum(1)) @ main
    spacing = np.median(KDTree(anchors).query(anchors, 3)[0][:, 2])
    return np.asarray((weights * anchors[nearest]).sum(1) + spacing * np.tanh(aside / (2 * aside.std() or 1)))
