"""One of dxnb's own calls of a model, which leaves the model as it was."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from dxnb.backends import base
from dxnb.backends.records import Hook
from dxnb.backends.torch import gradients, hooks, internals, signature, state, tree
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model, Tensor


@contextlib.contextmanager
def beside(model: Model, backend: base.Backend) -> Iterator[None]:
    """Around the user's `preprocess`, which may call parts of the model."""
    with DeferInterrupt(), base.running_on(backend), state.evaluating(model), gradients.own_mode(), hooks.unobserved():
        yield


def infer(
    model: Model, call: signature.Arguments, findings: hooks.Findings, hook: Hook | None, *, is_trace: bool = False
) -> Any:
    """In evaluation mode, uncompiled, and unheard by any monitor."""
    watched = hooks.Pass(model, findings, hook, signature.padding_of(model, call), is_trace=is_trace)
    with (
        DeferInterrupt(),
        state.preserved(model, is_needed=findings.moves_state and not is_trace),
        state.evaluating(model),
        gradients.own_mode(),
        internals.uncompiled(),
        hooks.unobserved(),
        hooks.watching([watched]),
    ):
        inner = tree.unwrapped(model)
        if gradients.is_recording() and (copies := _for_autograd(inner)):
            return torch.func.functional_call(inner, copies, *call)
        return inner(*call.args, **call.kwargs)


def _for_autograd(model: Model) -> dict[str, Tensor]:
    """Autograd refuses the weights of a model that was made under `inference_mode`."""
    if (first := next(model.parameters(), None)) is None or is_lazy(first) or not first.is_inference():
        return {}
    return {name: part.detach().clone() for name, part in (*model.named_parameters(), *model.named_buffers())}
