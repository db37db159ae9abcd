"""The `optimizer` argument: a new optimizer for a copy of a model."""

import inspect
from typing import Any

import torch
from torch.optim import Optimizer

from dxnb.backends.torch import tree
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Model

_FORMS = (
    "Pass the model's own torch.optim optimizer, a name such as 'adamw', or a function of the parameters such as "
    "lambda weights: torch.optim.SGD(weights, 0.01)."
)
# A large model is most likely pretrained, and Adam's usual rate would undo that.
_LARGE, _RATE, _RATE_IF_LARGE = 10**6, 1e-3, 1e-4


def fresh(given: Any, model: Model, original: Model) -> Optimizer:
    """With no momentum from earlier steps. The user's own optimizer is left as it was."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    if given is None:
        return torch.optim.Adam(weights, _RATE_IF_LARGE if sum(map(torch.numel, weights)) > _LARGE else _RATE)
    if isinstance(given, Optimizer):
        return _like(given, model, tree.unwrapped(original))
    by_name = {name.lower(): it for name, it in vars(torch.optim).items() if isinstance(it, type)}
    make = by_name.get(given.lower()) if isinstance(given, str) else given
    with wrap_user_error("optimizer=", _FORMS):
        made = make(weights) if callable(make) else None
    if not isinstance(made, Optimizer):
        raise Error(f"optimizer={checks.brief(given)} gives no PyTorch optimizer. {_FORMS}")
    return made


def _like(given: Optimizer, model: Model, original: Model) -> Optimizer:
    twins = dict(zip(map(id, original.parameters()), model.parameters(), strict=True))
    groups = [
        {**{name: _own(value) for name, value in group.items() if name != "param_names"}, "params": weights}
        for group in given.param_groups
        if (weights := [twins[id(weight)] for weight in group["params"] if id(weight) in twins])
    ]
    if not groups:
        raise Error(f"optimizer= holds none of this model's parameters. {_FORMS}")
    taken = inspect.signature(type(given)).parameters
    with wrap_user_error("Copying optimizer=", _FORMS):
        return type(given)(groups, **{name: _own(value) for name, value in given.defaults.items() if name in taken})


def _own(setting: Any) -> Any:
    return setting.clone() if isinstance(setting, torch.Tensor) else setting
