"""A feature map's channel means and its extremes, with as few readings of the map as can be."""

import torch

from dxnb.backends.torch.layer_call import LayerCall
from dxnb.core.types import Tensor


class MapSummaries:
    """Of the maps of one pass."""

    def __init__(self, *, with_extremes: bool) -> None:
        self._with_extremes = with_extremes

    def of(self, call: LayerCall, channel_axis: int) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The means as (inputs, channels), then each input's least and greatest value if they are wanted."""
        output = call.raw.detach()
        space = list(range(2, output.ndim) if channel_axis == 0 else range(1, output.ndim - 1))
        means = output.mean(space, dtype=torch.float32)
        if not self._with_extremes:
            return means, None, None
        axes = list(range(1, output.ndim))
        return means, output.amin(axes).float(), output.amax(axes).float()
