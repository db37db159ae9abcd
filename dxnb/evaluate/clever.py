"""The CLEVER score (Weng et al., ICLR 2018): a margin, over an estimate of the steepest gradient near the input."""

import dataclasses
import functools

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.data.space import Space, feature_axes
from dxnb.evaluate import weibull
from dxnb.model import group
from dxnb.model.batch_splitter import BatchSplitter, explained

MOST_RIVALS = 9


@dataclasses.dataclass
class Clever:
    """The settings of the estimate, for one model and one domain."""

    model_group: group.ModelGroup
    space: Space
    norm: int | str
    radius: float
    n_batches: int
    batch_size: int
    n_rows: int  # That go through the model at once.

    def __post_init__(self) -> None:
        gradients = functools.partial(_gradients, self.model_group, self.norm)
        self._gradients = group.kept(
            self.model_group.runners,
            ("gradient norms", self.model_group, self.norm),
            lambda: self.model_group.backend.compile(gradients),
        )
        self._splitter = BatchSplitter()

    def score(self, x: Array, logits: Array, generator: np.random.Generator) -> float:
        """Against the nearest other classes."""
        said, *rivals = np.argsort(-logits, kind="stable")[: 1 + MOST_RIVALS]
        one_hot = np.eye(len(logits), dtype=np.float32)
        contrasts = one_hot[said] - one_hot[rivals]
        count, gradients = self.n_batches * self.batch_size, []
        for start in range(0, count, self.n_rows):
            points = self._around(x, min(self.n_rows, count - start), generator)
            gradients += self._splitter.map(functools.partial(self._gradients_at, points, contrasts), len(points))
        maxima = np.concatenate(gradients, 1).reshape(len(rivals), self.n_batches, -1).max(2)
        if not np.isfinite(maxima).all():
            return np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            distances = contrasts @ logits / np.array([weibull.upper_end(row) for row in maxima])
        return float(np.nan_to_num(distances, posinf=np.inf).min(initial=self.radius))

    def _gradients_at(self, points: Array, contrasts: Array, start: int, size: int) -> Array:
        with explained():
            return np.asarray(self._gradients(points[start : start + size], contrasts))

    def _around(self, x: Array, count: int, generator: np.random.Generator) -> Array:
        """Uniform in the ball, and then clipped to the domain."""
        if self.norm == 2:
            offsets = generator.standard_normal((count, x.size), np.float32)
            offsets *= generator.random((count, 1)) ** (1 / x.size) / np.linalg.norm(offsets, axis=1, keepdims=True)
        else:
            offsets = 2 * generator.random((count, x.size), np.float32) - 1
        points = x + self.radius * offsets.reshape(count, *x.shape)
        return np.asarray(points.clip(self.space.low, self.space.high), self.space.dtype)


def _gradients(model_group: group.ModelGroup, norm: int | str, x: Tensor, contrasts: Tensor) -> Tensor:
    """(contrasts, points): each gradient's length in the dual norm. One pass forward serves all."""
    with (tape := model_group.backend.tape()):
        tape.watch(x)
        logits = model_group.run(x)[0][:, 0]

    def gradient_norm(contrast: Tensor) -> Tensor:
        gradient = tape.gradient(logits, x, xp.broadcast_to(contrast, xp.shape(logits)))
        axes = feature_axes(gradient)
        length = xp.sqrt(xp.sum(gradient**2, axes)) if norm == 2 else xp.sum(xp.abs(gradient), axes)
        return xp.astype(length, "float32")

    width = model_group.task.width
    return xp.stack(
        [
            gradient_norm(contrast)
            for contrast in xp.unstack(xp.with_shape(contrasts, (min(MOST_RIVALS, width - 1), width)))
        ]
    )
