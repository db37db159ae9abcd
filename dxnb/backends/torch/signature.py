"""Hand a batch to a model in the way that its `forward` takes it."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from dxnb.backends.torch import tensors, tree
from dxnb.core import nests
from dxnb.core.types import Model, Nest, Tensor

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_MASK, _INVERSE_MASK = "attention_mask", "src_key_padding_mask"


class Arguments(NamedTuple):
    """Of one call."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def _parameters(model: Model) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(tree.unwrapped(model).forward).parameters)
    except (TypeError, ValueError):  # TorchScript's has none.
        return {}


def arranged(x: Nest) -> Nest:
    """A tokeniser's result is a mapping, and no dict."""
    return {name: arranged(part) for name, part in x.items()} if isinstance(x, Mapping) else x


def conformed(model: Model, batch: Nest, device: torch.device) -> Nest:
    """As tensors on the model's device. NumPy's float64 becomes float32, unless the model computes in it."""
    is_wide = float_dtype(model) == torch.float64

    def tensor(part: Any) -> Any:
        if part is None:
            return None
        is_narrowed = not is_wide and part.dtype in (np.float64, torch.float64)
        return tensors.detached(tensors.converted(part, device, torch.float32 if is_narrowed else None))

    with torch.inference_mode(False):
        return nests.map_structure(tensor, arranged(batch))


def float_dtype(model: Model) -> torch.dtype | None:
    return next((weight.dtype for weight in model.parameters() if weight.is_floating_point()), None)


def arguments(model: Model, x: Nest, device: torch.device) -> Arguments:
    """A dict gives keywords and a list positions, unless `forward` takes it whole."""
    dtype = float_dtype(model)

    def own(part: Any) -> Any:
        """A copy, since the first layer may work in place."""
        if not hasattr(part, "shape"):
            return part
        tensor = tensors.plain(tensors.converted(part, device))
        return tensor.to(dtype if dtype and tensor.is_floating_point() else tensor.dtype, copy=True)

    x = nests.map_structure(own, arranged(x))
    if not nests.is_nested(x):
        return Arguments((x,), {})
    parameters = _parameters(model)
    kinds = [parameter.kind for parameter in parameters.values()]
    if isinstance(x, Mapping):
        named = {name: part for name, part in x.items() if name in parameters}
        if inspect.Parameter.VAR_KEYWORD in kinds and (named or not any(kind in _BY_POSITION for kind in kinds)):
            return Arguments((), dict(x))
        return Arguments((), named) if named else Arguments((x,), {})
    n_places = sum(kind in _BY_POSITION for kind in kinds)
    is_spread = not parameters or inspect.Parameter.VAR_POSITIONAL in kinds or n_places >= len(x)
    return Arguments(tuple(x) if is_spread else (x,), {})


def copied(call: Arguments) -> Arguments:
    """For a second run of one of the user's calls. A model may write into its arguments, such as a cache of keys."""

    def own(part: Any) -> Any:
        return part.detach().clone() if isinstance(part, torch.Tensor) else copy.deepcopy(part)

    with torch.inference_mode(False):
        return Arguments(*nests.map_structure(own, (tuple(map(arranged, call.args)), arranged(call.kwargs))))


def inputs_of(model: Model, call: Arguments) -> Nest:
    """The inverse of `arguments`, for one of the user's own calls. It holds no autograd graph."""
    args = [arranged(part) for part in call.args if _holds_tensor(part)]
    kwargs = {name: arranged(part) for name, part in call.kwargs.items() if _holds_tensor(part) and name != "labels"}
    if args and kwargs:
        kwargs = _by_name(model, Arguments(call.args, kwargs))
    x = {name: part for name, part in kwargs.items() if _holds_tensor(part)} or (args[0] if len(args) == 1 else args)
    return nests.map_structure(tensors.detached, x)


def _holds_tensor(part: Any) -> bool:
    return any(isinstance(leaf, torch.Tensor) for leaf in nests.flatten(arranged(part)))


def _by_name(model: Model, call: Arguments) -> dict[str, Any]:
    return {**dict(zip(_parameters(model), call.args, strict=False)), **call.kwargs}


def padding_of(model: Model, call: Arguments) -> Tensor | None:
    """(inputs, steps), and 0 for padding: the mask that the model is given, under one of its usual names."""
    first = call.args[0] if call.args else None
    by_name = first if isinstance(first, Mapping) else _by_name(model, call) if len(call.args) > 1 else call.kwargs
    for name in (_MASK, _INVERSE_MASK):
        if isinstance(mask := by_name.get(name), torch.Tensor) and mask.ndim == 2:
            return mask != 0 if name == _MASK else mask == 0
    return None
