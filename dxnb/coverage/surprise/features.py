"""An input's features: its neuron values in a few layers, each brought to one width."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Tensor
from dxnb.model.activations import Activations
from dxnb.model.forward import FusedPass, kept_pass
from dxnb.model.layout import Layout, NeuronGroup

if TYPE_CHECKING:
    from dxnb.coverage.feed import Feed

# Of the features that surprise is scored on.
MOST_LAYERS, WIDTH = 8, 32


def informative(layout: Layout) -> list[tuple[NeuronGroup, slice]]:
    """Without the layers that end in a softmax or sigmoid, which saturate, unless there are no others."""
    return [(group, span) for group, span in layout.spans() if not group.squashed] or list(layout.spans())


def scored_layers(layout: Layout) -> list[NeuronGroup]:
    """Spread evenly from the first to the last."""
    groups = [group for group, _ in informative(layout)]
    return [groups[at] for at in np.unique(np.linspace(0, len(groups) - 1, MOST_LAYERS).round().astype(int))]


def folded(activations: Activations, spans: Sequence[slice], width: int) -> Tensor:
    """(inputs, layers, width), for the layers whose neurons lie at `spans`. NaN stays NaN."""
    return xp.stack([_to_width(_per_input(activations, span), width) for span in spans], 1)


def feature_pass(feed: "Feed", spans: Sequence[slice], width: int) -> FusedPass:
    """It takes a batch and None, and gives the batch's `folded` features."""
    key = "features", width, *((span.start, span.stop) for span in spans)
    return kept_pass(feed.model, feed.structure, feed.layout, key, lambda found, _: folded(found, spans, width))


def _per_input(activations: Activations, span: slice) -> Tensor:
    """The mean over a shared layer's calls, and 0 where all was padding."""
    values, by_call = activations.values[:, span], [activations.n_calls, -1, span.stop - span.start]
    if activations.present is None:
        return values if activations.n_calls == 1 else xp.mean(xp.reshape(values, by_call), 0)
    present = xp.reshape(activations.present[:, span], by_call)
    total = xp.sum(xp.where(present, xp.reshape(values, by_call), 0.0), 0)
    return xp.divide_or_zero(total, xp.sum(xp.astype(present, "float32"), 0))


def _to_width(values: Tensor, width: int) -> Tensor:
    """Every `width`th neuron is added up, so that each counts and no projection matrix is needed."""
    n_folds, n_missing = -(-values.shape[1] // width), -values.shape[1] % width
    padded = xp.pad(values, [[0, 0], [0, n_missing]]) if n_missing else values
    return padded if n_folds == 1 else xp.sum(xp.reshape(padded, [-1, n_folds, width]), 1)
