"""How the training inputs look from inside the model, and the score of an input against that."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dxnb.core.types import Array, Tensor
from dxnb.coverage.surprise.features import WIDTH
from dxnb.model.layout import Layout, NeuronGroup
from dxnb.store import archive

_ROUNDING = 1e-3  # Another batch size moves a score's last bits. An input that ties with the bar must stay below it.
_LEAST_TAIL = 0.5


class Metric(NamedTuple):
    """Arrays, or tensors on a device. The first axis of each is the layers'."""

    mean: Tensor  # (layers, 1, width)
    whitening: Tensor  # (layers, width, width): after it, the clusters' shared covariance is the identity.
    centres: Tensor  # (layers, clusters, width), whitened
    precision: Tensor  # (layers, 1, width): of all the whitened inputs, which is diagonal, times its weight.
    usual: Tensor  # (layers, 1): the median log distance of held-out training inputs.
    spread: Tensor  # (layers, 1): from there to their 95th percentile.

    def distances(self, features: Tensor, ops: Any) -> Tensor:
        """(layers, inputs): the squared Mahalanobis distance to the nearest cluster, plus some of that to the whole.

        `ops` is NumPy, or the seam's `xp`.
        """
        n_layers, n_clusters, width = self.centres.shape
        z = (ops.permute_dims(features, [1, 0, 2]) - self.mean) @ self.whitening
        closeness = z @ ops.permute_dims(self.centres, [0, 2, 1]) - ops.sum(ops.square(self.centres), 2)[:, None] / 2
        nearest = ops.argmax(closeness, 2) + n_clusters * np.arange(n_layers)[:, None]
        # Subtracted anew: the product above has too few digits on a GPU.
        apart = z - ops.take(ops.reshape(self.centres, [-1, width]), nearest, 0)
        return ops.sum(ops.square(apart) + ops.square(z) * self.precision, 2)

    def layer_scores(self, features: Tensor, ops: Any) -> Tensor:
        """(inputs, layers): 0 for the median training input, 1 at the 95th percentile, and infinity for NaN."""
        scores = (ops.log(1 + self.distances(features, ops)) - self.usual) / self.spread
        return ops.permute_dims(ops.where(ops.isfinite(scores), scores, math.inf), [1, 0])


@dataclasses.dataclass(frozen=True, eq=False)
class Reference:
    """What a profile knows for surprise. It holds no training input."""

    layers: list[NeuronGroup]
    metric: Metric
    held_out: Array  # The scores of training inputs that the metric was not fitted to, highest first.

    def bar(self, rate: float) -> float:
        """The score that a share `rate` of familiar inputs pass: a split-conformal quantile.

        Below the least share that the held-out scores can show, their tail is taken to be exponential, and the bar is
        raised for how little they say of its scale.
        """
        n_expected = rate * (len(self.held_out) + 1)
        if n_expected >= 1:
            return float(self.held_out[int(n_expected) - 1]) + _ROUNDING
        top = self.held_out[: max(4, len(self.held_out) // 4)]
        n_gaps, scale = len(top) - 1, max(float(np.mean(top[:-1] - top[-1])), _LEAST_TAIL)
        return float(top[0] + scale * n_gaps * (n_expected ** (-1 / n_gaps) - 1))

    def layers_in(self, layout: Layout) -> list[NeuronGroup] | None:
        """The same layers, perhaps under other names. None if some are not counted there."""
        counted = {group.identity: group for group in layout.groups}
        found = [counted[group.identity] for group in self.layers if group.identity in counted]
        return found if len(found) == len(self.layers) else None

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        metric = self.metric
        header = {
            "layers": [group.key for group in self.layers],
            "n_clusters": metric.centres.shape[1],
            "n_held_out": len(self.held_out),
        }
        arrays = {"mean": metric.mean, "whitening": metric.whitening, "centres": metric.centres}
        arrays |= {"precision": metric.precision, "usual": metric.usual, "spread": metric.spread}
        return header, {**arrays, "held_out": self.held_out}

    @classmethod
    def restore(cls, saved: archive.Archive, header: Mapping[str, Any], layout: Layout) -> "Reference":
        by_key = {group.key: group for group in layout.groups}
        layers = [by_key[key] for key in header["layers"]]

        def part(name: str, *shape: int) -> Array:
            return saved.array(name, np.float32, (len(layers), *shape))

        metric = Metric(
            part("mean", 1, WIDTH),
            part("whitening", WIDTH, WIDTH),
            part("centres", header["n_clusters"], WIDTH),
            part("precision", 1, WIDTH),
            part("usual", 1),
            part("spread", 1),
        )
        held_out = saved.array("held_out", np.float32, (header["n_held_out"],))
        is_sound = all(array.size and np.isfinite(array).all() for array in (*metric, held_out))
        if not (is_sound and len(held_out) > 1 and (np.diff(held_out) <= 0).all() and (metric.spread > 0).all()):
            raise ValueError("what it holds for surprise is not valid")
        return cls(layers, metric, held_out)
