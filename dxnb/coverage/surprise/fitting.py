"""Fit the reference to one part of the training sample, and calibrate it on the other."""

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.surprise.reference import Metric, Reference
from dxnb.model.layout import NeuronGroup

FEWEST_INPUTS = 10
_HELD_OUT = 0.4
_MOST_CLUSTERS, _INPUTS_PER_CLUSTER = 32, 50
_RIDGE = 1e-3
# Early layers have no kinds to speak of, so a change can pass for another cluster there. They also ask the whole.
_WEIGHT_OF_WHOLE = 3
_ROUNDING, _LEAST_VARIANCE = 1e-4, 1e-24  # A constant neuron may move by this share of its value.
_LEAST_SPREAD = 0.1
_COMMON = 10  # An input is common if it has this many times the median number of copies.
_WILD = 100  # An input this many times farther out than nearly all others would drown them in the covariance.
_MOST_SCORE = 1e4


def fit(layers: list[NeuronGroup], features: Array) -> Reference | None:
    """From finite features of shape (inputs, layers, width). None if too few of them differ."""
    _, kinds, counts = np.unique(_signatures(features), return_inverse=True, return_counts=True)
    if len(counts) < FEWEST_INPUTS:
        return None
    is_held_out = _held_out(kinds, counts)
    metric = fitted_metric(features[~is_held_out])
    with np.errstate(all="ignore"):  # Values near float32's limit.
        distances = np.minimum(metric.layer_scores(features[is_held_out], np), _MOST_SCORE)
    usual, high = np.quantile(distances, [0.5, 0.95], axis=0).astype(np.float32)
    spread = np.maximum(high - usual, np.float32(_LEAST_SPREAD))
    scores = np.sort(((distances - usual) / spread).max(1))[::-1]
    # Copies weigh on the quantiles, but do not make them any surer.
    kept = np.linspace(0, len(scores) - 1, len(np.unique(kinds[is_held_out]))).round().astype(int)
    return Reference(layers, metric._replace(usual=usual[:, None], spread=spread[:, None]), scores[kept])


def _signatures(features: Array) -> Array:
    """One value for each input, which its copies share even if another batch moved their last bits."""
    flat = features.reshape(len(features), -1).astype(np.float64)
    flat -= np.median(flat, 0)
    scale = np.quantile(np.abs(flat), 0.99, axis=0, method="lower")  # One wild input must not make the rest alike.
    standard = flat / np.where(scale > 0, scale, 1)
    codes = (standard @ np.random.default_rng(0).normal(size=(flat.shape[1], 4))).round(3) + 0.0
    return codes.view(np.dtype((np.void, codes.itemsize * 4)))[:, 0]


def _held_out(kinds: Array, counts: Array) -> Array:
    """Copies go to one side, or the held-out scores would be too low. Those of a common input go to both."""
    random = np.random.default_rng(0)
    first_places = np.unique(kinds, return_index=True)[1]
    ranks = np.empty(len(counts), int)
    ranks[np.argsort(first_places)] = random.permutation(len(counts))
    is_common = counts > _COMMON * np.median(counts)
    by_kind, by_row = ranks < _HELD_OUT * len(counts), random.random(len(kinds)) < _HELD_OUT
    return np.asarray(np.where(is_common[kinds], by_row, by_kind[kinds]))


def fitted_metric(features: Array, ridge: float = _RIDGE) -> Metric:
    """Not yet calibrated: its scores are log distances."""
    n_clusters = min(_MOST_CLUSTERS, max(1, len(features) // _INPUTS_PER_CLUSTER))
    by_layer = [_fitted_layer(layer.astype(np.float64), n_clusters, ridge) for layer in features.transpose(1, 0, 2)]
    mean, whitening, centres, precision = (np.array(part, np.float32) for part in zip(*by_layer, strict=True))
    ones = np.ones((len(by_layer), 1), np.float32)
    precision *= _WEIGHT_OF_WHOLE * (np.arange(len(by_layer)) < len(by_layer) / 2)[:, None]
    return Metric(mean[:, None], whitening, centres, precision[:, None], 0 * ones, ones)


def _fitted_layer(values: Array, n_clusters: int, ridge: float) -> tuple[Array, Array, Array, Array]:
    """Clusters stand in for classes, so that it needs no labels and suits any task."""
    from scipy.cluster import vq

    away = np.linalg.norm(values - np.median(values, 0), axis=1)
    values = values[away <= (_WILD * np.quantile(away, 0.99, method="lower") or np.inf)]
    mean = values.mean(0)
    values = values - mean
    scale = float(np.sqrt(np.square(values).sum(1).mean())) or 1.0
    starts = values[np.random.default_rng(0).permutation(len(values))[:n_clusters]]
    centres = vq.kmeans(values / scale, starts / scale, thresh=1e-3)[0] * scale
    apart = values - centres[vq.vq(values, centres)[0]]
    within, whole = apart.T @ apart / len(values), values.T @ values / len(values)

    # Few inputs show few directions, so the others get more room.
    n_varying = max(1, int(np.count_nonzero(np.diag(whole))))
    share = ridge * max(1.0, (_INPUTS_PER_CLUSTER * n_varying / len(values)) ** 2 / 10)
    added = min(share, 1.0) * (np.trace(within) + 1e-3 * np.trace(whole)) / n_varying
    floor = np.diag(added + np.square(_ROUNDING * mean) + _LEAST_VARIANCE)
    whitening = np.linalg.inv(np.linalg.cholesky(within + floor)).T
    variances, turn = np.linalg.eigh(whitening.T @ (whole + floor) @ whitening)
    whitening = whitening @ turn
    return mean, whitening, np.resize(centres, (n_clusters, len(mean))) @ whitening, 1 / np.maximum(variances, 1e-3)
