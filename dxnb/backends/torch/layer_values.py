"""Reduce one layer's output to its neurons' values and its extremes."""

import math

import torch

from dxnb.backends.records import LayerValues, Neurons
from dxnb.backends.torch import tensors
from dxnb.backends.torch.layer_call import LayerCall
from dxnb.backends.torch.map_summaries import MapSummaries
from dxnb.core.types import Tensor

_LEAK = 0.25


class OutputReader:
    """Reads the outputs of one pass. Nothing that it returns shares their memory, which a next layer may overwrite."""

    def __init__(self, neurons: str, *, with_extremes: bool, with_gradient: bool, default_length: int = 1) -> None:
        self._neurons, self._with_extremes, self._with_gradient = neurons, with_extremes, with_gradient
        self._maps = MapSummaries(with_extremes=with_extremes)

    def read(self, call: LayerCall, neurons: Neurons) -> LayerValues:
        mask, is_map = call.mask(neurons.channel_axis), len(call.shape) > 2 and self._neurons == "channel"
        if is_map and mask is None and not self._with_gradient:
            values, floor, ceiling, _ = self._maps.of(call, neurons.channel_axis)
            return LayerValues(*(None if it is None else tensors.wrapped(it) for it in (values, None, floor, ceiling)))
        output = _leaking(call) if self._with_gradient else call.raw.detach()
        output = output.to(torch.float32, copy=not is_map or (self._with_gradient and self._with_extremes))
        reading = _channel_means(output, mask, neurons) if is_map else _elements(output, mask)
        if self._with_extremes:
            low = high = output
            if mask is not None:
                low, high = torch.where(mask, output, math.inf), torch.where(mask, output, -math.inf)
            reading.floor, reading.ceiling = _rows(low).amin(1), _rows(high).amax(1)
        return LayerValues(*(None if it is None else tensors.wrapped(it) for it in vars(reading).values()))


def _leaking(call: LayerCall) -> Tensor:
    """The same values, but a ReLU that is off still shows the way to switch it on."""
    if call.before is None or call.before.shape != call.raw.shape:
        return call.raw
    below = torch.where(call.before > 0, 0, call.before)
    return call.raw + _LEAK * (below - below.detach())


def _rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor), -1)


def _elements(output: Tensor, mask: Tensor | None) -> LayerValues:
    return LayerValues(_rows(output), None if mask is None else _rows(mask.expand_as(output)))


def _channel_means(output: Tensor, mask: Tensor | None, group: Neurons) -> LayerValues:
    if mask is None:
        return LayerValues(
            output.mean(list(range(2, output.ndim) if group.channel_axis == 0 else range(1, output.ndim - 1)))
        )
    counts = mask.sum(1)
    means = torch.where(mask, output, 0).sum(1) / counts.clamp_min(1)
    return LayerValues(means, (counts > 0).expand_as(means))
