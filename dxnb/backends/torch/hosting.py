"""Put values that were computed outside PyTorch into its autograd graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from dxnb.backends.torch import tensors
from dxnb.core.types import Array, Tensor

Gradient = Callable[[list[Array]], Array]


class _Computed(torch.autograd.Function):
    """Its way back asks whoever computed the values."""

    @staticmethod
    def forward(context: Any, x: Tensor, values: Sequence[Array], gradient: Gradient) -> tuple[Tensor, ...]:
        context.gradient, context.device = gradient, x.device
        return tuple(tensors.converted(part, x.device) for part in values)

    @staticmethod
    def backward(context: Any, *cotangents: Tensor) -> tuple[Tensor, None, None]:
        return tensors.converted(context.gradient(list(map(tensors.on_host, cotangents))), context.device), None, None


def computed_from(x: Tensor, values: Sequence[Array], gradient: Gradient) -> list[Tensor]:
    return list(map(tensors.wrapped, _Computed.apply(tensors.plain(x), values, gradient)))
