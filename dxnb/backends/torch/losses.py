"""PyTorch's losses in the form that dxnb calls them: of the labels and the output, with a value for each input."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from dxnb.backends.torch import tensors
from dxnb.core.types import Tensor

_TAKING_CLASSES = (nn.CrossEntropyLoss, nn.NLLLoss, nn.MultiMarginLoss)
_MODULES = {
    nn.functional.cross_entropy: nn.CrossEntropyLoss,
    nn.functional.nll_loss: nn.NLLLoss,
    nn.functional.mse_loss: nn.MSELoss,
    nn.functional.l1_loss: nn.L1Loss,
    nn.functional.smooth_l1_loss: nn.SmoothL1Loss,
    nn.functional.huber_loss: nn.HuberLoss,
    nn.functional.binary_cross_entropy: nn.BCELoss,
    nn.functional.binary_cross_entropy_with_logits: nn.BCEWithLogitsLoss,
}


def by_input(loss: Any) -> Callable[[Tensor, Tensor], Tensor] | None:
    """A module, or one of `torch.nn.functional`, takes the output first. Any other function takes the labels first."""
    if not callable(loss) or isinstance(loss, type):
        return None
    module = _MODULES[loss]() if loss in _MODULES else loss
    if not isinstance(module, nn.Module):
        return lambda labels, output: loss(tensors.plain(labels), tensors.plain(output))
    unreduced: Any = copy.deepcopy(module)
    if hasattr(unreduced, "reduction"):
        unreduced.reduction = "none"

    def function(labels: Tensor, output: Tensor) -> Tensor:
        return unreduced.to(output.device)(tensors.plain(output), _suited(unreduced, tensors.plain(labels), output))

    return function


def _suited(loss: nn.Module, labels: Tensor, output: Tensor) -> Tensor:
    if labels.numel() == output.numel():
        return labels.reshape(output.shape).to(output.dtype)
    if isinstance(loss, _TAKING_CLASSES):
        return labels.reshape(output.shape[0], *output.shape[2:]).to(torch.int64)
    return labels
