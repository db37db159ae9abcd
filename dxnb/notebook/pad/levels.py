"""Neuron values on the scale that NC judges them by, so that the pad and the coverage view agree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.records import Structure
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.signals import Signals
from dxnb.model.activations import Activations
from dxnb.model.forward import kept_pass
from dxnb.model.layout import Layout


def level_reader(model: Model, structure: Structure, layout: Layout) -> Callable[[Nest], Array]:
    """From a batch of one to a level for each neuron: 0 at the lowest of its layer's output, and 1 at the highest."""

    def read(frame: Activations, _: Any) -> Tensor:
        floor, ceiling = (xp.repeat(extreme, layout.widths, axis=1) for extreme in frame.extremes)
        levels = xp.divide_or_zero(Signals(frame, layout).values - floor, ceiling - floor)
        # A shared layer has a row for each call.
        return xp.max(xp.where(xp.isfinite(levels), levels, 0.0), 0)

    run = kept_pass(model, structure, layout, "levels", read, with_extremes=True)
    return lambda batch: np.asarray(run(batch, None)).clip(0, 1)
