"""A feature map's channel means and its extremes, with as few readings of the map as can be.

Batch norm is linear in each channel, so its summary follows from that of its input. So do a ReLU's extremes.
"""

import weakref
from typing import NamedTuple

import torch
from torch import nn

from dxnb.backends.torch import internals, layer_kinds
from dxnb.backends.torch.layer_call import LayerCall
from dxnb.core.types import Layer, Tensor

_LARGE_MAP = 2**18  # Values in a batch. A smaller map is read sooner than its summary is worked out.
_LONG_CHANNEL = 2**9  # A CPU is slow to find the extremes of shorter channels one by one.
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Summary(NamedTuple):
    """Of one map, in float32."""

    means: Tensor  # (inputs, channels)
    floor: Tensor | None = None  # (inputs,)
    ceiling: Tensor | None = None
    by_channel: Tensor | None = None  # (inputs, channels, 3): each channel's mean and its two ends, in any order.


class MapSummaries:
    """Of the maps of one pass. It remembers the latest, from which the next may follow."""

    def __init__(self, *, with_extremes: bool) -> None:
        self._with_extremes = with_extremes
        self._latest: tuple[weakref.ref[Tensor], int, Summary] | None = None

    def of(self, call: LayerCall, channel_axis: int) -> Summary:
        output = call.raw
        # Under `inference_mode` nothing tells whether a map has been overwritten since it was read.
        is_followed = output.numel() >= _LARGE_MAP and output.dtype == torch.float32 and not output.is_inference()
        with torch.no_grad():
            summary = self._implied(call, channel_axis) if is_followed else None
            summary = summary or self._read(call, channel_axis, is_followed=is_followed)
        self._latest = (weakref.ref(output), internals.n_writes(output), summary) if is_followed else None
        return summary

    def _implied(self, call: LayerCall, channel_axis: int) -> Summary | None:
        if not self._latest or internals.has_hooks(layer := call.layer):
            return None
        reference, n_writes, source = self._latest
        if reference() is not call.given or n_writes != call.n_writes_before:
            return None
        if type(layer) is nn.ReLU and source.floor is not None and source.ceiling is not None:
            return Summary(_means(call.raw, channel_axis), source.floor.relu(), source.ceiling.relu())
        if type(layer) in _BATCH_NORMS and not layer.training and layer.running_mean is not None:
            return None if source.by_channel is None else _from_channels(_normalised(layer, source.by_channel))
        return None

    def _read(self, call: LayerCall, channel_axis: int, *, is_followed: bool) -> Summary:
        output = call.raw
        means = _means(output, channel_axis)
        if not self._with_extremes:
            return Summary(means)
        is_quick = output.is_cuda or output[0, 0].numel() >= _LONG_CHANNEL
        if is_followed and is_quick and channel_axis == 0 and layer_kinds.has_kernel(call.layer):
            return _from_channels(torch.stack([means, *_ends(output, 2)], 2))
        floor, ceiling = _ends(output, 1)
        return Summary(means, floor.float(), ceiling.float())


def _means(output: Tensor, channel_axis: int) -> Tensor:
    space = range(2, output.ndim) if channel_axis == 0 else range(1, output.ndim - 1)
    return output.mean(list(space), dtype=torch.float32)


def _ends(output: Tensor, first_axis: int) -> tuple[Tensor, Tensor]:
    """Over all axes from this one on. A GPU finds both in one reading, which on a CPU is far slower than two."""
    if output.is_cuda and output.is_contiguous():
        low, high = output.flatten(first_axis).aminmax(dim=-1)
        return low, high
    axes = list(range(first_axis, output.ndim))
    return output.amin(axes), output.amax(axes)


def _from_channels(by_channel: Tensor) -> Summary:
    return Summary(by_channel[..., 0], *_ends(by_channel, 1), by_channel)


def _normalised(norm: Layer, values: Tensor) -> Tensor:
    return nn.functional.batch_norm(values, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps)
