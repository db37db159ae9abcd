"""Keep a model as it was: its mode, its buffers, and the random numbers that its training would draw."""

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.parameter import is_lazy

from dxnb.backends.torch import internals, tensors
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Layer, Model


def device_of(model: Model) -> torch.device:
    """That of its first weight, where its inputs go."""
    first = next(model.parameters(), None)
    first = next(model.buffers(), None) if first is None else first
    return tensors.CPU if first is None else first.device


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """That of the autocast which the user has put around dxnb, if any."""
    is_on = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_on else None


def is_built(model: Model) -> bool:
    return not any(map(is_lazy, (*model.parameters(), *model.buffers())))


@contextlib.contextmanager
def evaluating(model: Model) -> Iterator[None]:
    """By the flags alone. A module's own `eval` may do more, such as merge weights, and `train` would set all alike."""
    training = [module for module in model.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with casts_uncached():
            yield
    finally:
        for module in training:
            module.training = True


@contextlib.contextmanager
def casts_uncached() -> Iterator[None]:
    """Autocast keeps its casts of the weights. One made without a gradient would cut that of the user's next step."""
    is_caching = torch.is_autocast_cache_enabled()
    try:
        torch.set_autocast_cache_enabled(False)
        yield
    finally:
        torch.set_autocast_cache_enabled(is_caching)


class Kept:
    """A model's buffers and plain attributes as they are now. A cache or a hidden state may lie in either."""

    def __init__(self, model: Model) -> None:
        # Building a lazy module changes both for good.
        modules = [it for it in model.modules() if not isinstance(it, LazyModuleMixin | torch.jit.ScriptModule)]
        self._attributes = [(module, dict(vars(module))) for module in modules]
        self._buffers = [
            (own, name, buffer, None if buffer is None else buffer.detach().clone())
            for own in map(internals.own_buffers, modules)
            for name, buffer in own.items()
        ]

    def restore(self) -> bool:
        """Had any changed? One that has not is not written, which would spoil a backward pass that is yet to come."""
        has_moved = sum(_with_attributes(module, before) for module, before in self._attributes) > 0
        for own, name, buffer, value in self._buffers:
            has_moved |= own.get(name) is not buffer
            own[name] = buffer
            if buffer is not None and not _are_equal(buffer, value):
                has_moved = True
                with torch.inference_mode(buffer.is_inference()):
                    buffer.data.resize_as_(value).copy_(value)
        return has_moved


def _with_attributes(module: Layer, before: dict[str, Any]) -> bool:
    now = module.__dict__
    changed = [
        name
        for name in now.keys() | before.keys()
        if now.get(name, now) is not before.get(name, now)
        and name != internals.CALL_SLOT
        and not internals.is_registered(module, name)
    ]
    for name in changed:
        if name in before:
            now[name] = before[name]
        else:
            del now[name]
    return bool(changed)


def _are_equal(one: Any, other: Any) -> bool:
    return bool(one.layout != torch.strided or one.is_meta or torch.equal(one, other))


@contextlib.contextmanager
def preserved(model: Model, *, is_needed: bool = True) -> Iterator[DeferInterrupt]:
    """An interrupt waits until all is put back."""
    kept = Kept(model) if is_needed else None
    with DeferInterrupt() as held:
        try:
            yield held
        finally:
            if kept:
                kept.restore()


def random_state_preserved(device: torch.device) -> AbstractContextManager[None]:
    manager: AbstractContextManager[None] = torch.random.fork_rng([device] if device.type == "cuda" else [])
    return manager


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """`torch.manual_seed` would also seed every other GPU, which is not put back."""
    with random_state_preserved(device):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index or 0].manual_seed(seed)
        yield
