"""What a model's output ends in, and the logits before that. A saturated softmax has no gradient, and they do."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from dxnb.backends.records import LossHint
from dxnb.backends.torch import internals, tensors
from dxnb.backends.torch.functions import spellings
from dxnb.core import nests
from dxnb.core.types import Model, Nest, Tensor

_ORIGIN = "_dxnb_origin"
_SQUASHING = {function: name for name in ("softmax", "sigmoid") for function in spellings(name)}
_PASSING = set(spellings("squeeze", "unsqueeze", "flatten", "reshape", "view", "float", "contiguous", "clone"))
# Nodes of the autograd graph, without their "Backward0".
_COMBINING = {"Add", "Sub", "Mul", "Div", "Mean", "Sum", "Maximum", "Minimum", "Cat", "Stack", "Select", "Slice"}
_COMBINING |= {"Alias", "Clone", "ToCopy", "View", "UnsafeView", "Squeeze", "Unsqueeze", "Permute", "Transpose"}
_UNBOUNDED = {"Addmm", "Mm", "Bmm", "Mv", "Linear", "Convolution", "LogSoftmax", "Log", "Tanh"}
_BY_PROBLEM = {
    "single_label_classification": "classify",
    "multi_label_classification": "multilabel",
    "regression": "regress",
}
_TINY = 1e-30


class _Origin(NamedTuple):
    """What a tensor was squashed from."""

    ending: str
    logits: Tensor
    n_writes: int


def follow(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    """Told of each operation of a pass. The result of a softmax or sigmoid remembers its logits, also once reshaped."""
    if not args:
        return
    if ending := _SQUASHING.get(function):
        _remember(result, ending, tensors.wrapped(args[0]))
    elif function in _PASSING and (origin := _origin(args[0])) and result is not args[0]:
        _remember(result, origin.ending, tensors.wrapped(function(origin.logits, *args[1:], **kwargs)))


def carried(old: Tensor, new: Tensor) -> Tensor:
    """`new` has the values of `old`, and so the same logits."""
    if new is not old and (origin := _origin(old)):
        _remember(new, origin.ending, origin.logits)
    return new


def _remember(output: Tensor, ending: str, logits: Tensor) -> None:
    setattr(output, _ORIGIN, _Origin(ending, logits, internals.n_writes(output)))


def _origin(output: Tensor) -> _Origin | None:
    origin: _Origin | None = getattr(output, _ORIGIN, None)
    return origin if origin and origin.n_writes == internals.n_writes(output) else None


def ending(output: Tensor) -> str:
    """One of ENDINGS, by the operations that made it: modules and functions alike."""
    if origin := _origin(output):
        return origin.ending
    sources = _sources(output)
    return "sigmoids" if sources == {"Sigmoid"} else "linear" if sources & _UNBOUNDED else "unknown"


def _sources(output: Tensor) -> set[str]:
    """The kinds of operation whose results are only scaled, summed or joined to make this output."""
    found, seen, waiting = set(), set(), [output.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            kind = node.name().partition("Backward")[0]
            if kind in _COMBINING:
                waiting += [earlier for earlier, _ in node.next_functions]
            elif "AccumulateGrad" not in kind:
                found.add(kind)
    return found


def logits_behind(output: Tensor, ends_in: str) -> Tensor:
    """Where there is no single softmax or sigmoid to look behind, as in an average of models, it is inverted."""
    if ends_in == "linear":
        return output
    if (origin := _origin(output)) and origin.ending == ends_in:
        return origin.logits
    shares = output.float()
    log = torch.log(shares + _TINY)
    return tensors.wrapped(log if ends_in == "softmax" else log - torch.log(torch.relu(1 - shares) + _TINY))


def squash(logits: Tensor, ending: str) -> Tensor:
    output = tensors.wrapped(torch.softmax(logits, -1) if ending == "softmax" else torch.sigmoid(logits))
    _remember(output, ending, logits)
    return output


def heads(outputs: Nest) -> dict[str | int, Any]:
    """By name, or else by position. Hugging Face gives hidden states and attention beside the logits, in tuples."""
    if not isinstance(outputs, Mapping):
        return dict(enumerate(nests.flatten(outputs)))
    return {name: part for name, part in outputs.items() if not nests.is_nested(part)} or dict(outputs)


def loss_hint(model: Model, name: str | int) -> LossHint:
    """A module has no loss, but a Hugging Face model names its problem and its logits."""
    problem = getattr(getattr(model, "config", None), "problem_type", None)
    return LossHint(_BY_PROBLEM.get(str(problem)), takes_logits="logits" in str(name))


def handed_out(outputs: Any) -> Nest:
    """A model's outputs as a plain nest of their tensors, without a loss, a cache or a None."""
    if isinstance(outputs, torch.Tensor):
        return carried(outputs, tensors.wrapped(outputs))
    if isinstance(outputs, Mapping):
        by_name = {name: handed_out(part) for name, part in outputs.items() if _holds_rows(part)}
        return by_name or dict(outputs)
    if isinstance(outputs, list | tuple):
        return [handed_out(part) for part in outputs if _holds_rows(part)]
    return handed_out(vars(outputs)) if hasattr(outputs, "__dataclass_fields__") else outputs


def _holds_rows(part: Any) -> bool:
    if isinstance(part, Mapping | list | tuple):
        return any(map(_holds_rows, part.values() if isinstance(part, Mapping) else part))
    return isinstance(part, torch.Tensor) and part.ndim > 0
