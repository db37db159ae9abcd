"""Gradients by a tape. Autograd is on only inside one, and no parameter's `.grad` is ever written."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch

from dxnb.backends.torch import tensors
from dxnb.core import nests
from dxnb.core.types import Nest, Tensor

T = TypeVar("T")


class _ThreadState(threading.local):
    """How many tapes this thread is inside."""

    n_tapes = 0


_thread = _ThreadState()


def is_recording() -> bool:
    return _thread.n_tapes > 0


@contextlib.contextmanager
def own_mode() -> Iterator[None]:
    """Whatever `no_grad` or `inference_mode` the user has put around dxnb."""
    with torch.inference_mode(False), torch.set_grad_enabled(is_recording()):
        yield


class Tape:
    """`backends.base.Tape` documents each method."""

    def __init__(self, *, is_persistent: bool = True) -> None:
        self._is_persistent = is_persistent
        self._watched: list[Tensor] = []
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "Tape":
        _thread.n_tapes += 1
        self._exits.enter_context(own_mode())
        return self

    def __exit__(self, *error: Any) -> None:
        _thread.n_tapes -= 1
        self._exits.close()
        self._mark(False)

    def watch(self, x: Tensor) -> None:
        if x.is_floating_point() and not x.requires_grad:
            self._watched.append(x.requires_grad_())

    def _mark(self, requires_grad: bool) -> None:
        """A watched tensor outlives the tape, and must not start a graph wherever it goes next."""
        for part in self._watched:
            part.requires_grad_(requires_grad)

    def gradient(self, value: Tensor, x: Nest, cotangent: Tensor | None = None) -> Nest:
        self._mark(True)
        try:
            found = self._gradients(value, [part for part in nests.flatten(x) if part.requires_grad], cotangent)
        finally:
            self._mark(False)
        return nests.map_structure(lambda part: tensors.detached(found.get(id(part))), x)

    def _gradients(self, value: Tensor, by: list[Tensor], cotangent: Tensor | None) -> dict[int, Tensor | None]:
        if not (by and value.requires_grad):
            return {}
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast(value.device.type, enabled=False):
            weights = tensors.converted(1 if cotangent is None else cotangent, value.device, value.dtype)
            try:
                # A sum, since `grad_outputs` has PyTorch import SymPy, which takes seconds.
                total = (value * weights.detach()).sum()
                found = torch.autograd.grad(total, by, retain_graph=self._is_persistent, allow_unused=True)
            except RuntimeError as error:
                if "derivative for" in str(error) or "modified by an inplace operation" in str(error):
                    raise NoGradient(str(error)) from error
                raise
        return dict(zip(map(id, by), found, strict=True))


class NoGradient(LookupError):
    """An operation on the way has none, or has overwritten what the backward pass needs."""


def value_and_grad(
    function: Callable[[Nest], tuple[Tensor, T]], x: Nest, *, cotangent: Tensor | None = None
) -> tuple[Tensor, T, Nest]:
    with Tape(is_persistent=False) as tape:
        x = nests.map_structure(lambda part: part if part.requires_grad else fresh(part), x)
        for part in nests.flatten(x):
            tape.watch(part)
        value, rest = function(x)
    gradient = tape.gradient(value, x, cotangent)
    return tensors.detached(value), nests.map_structure(tensors.detached, rest), gradient


def fresh(tensor: Tensor) -> Tensor:
    """Another tensor of the same values, which a tape can watch with no effect on this one."""
    return tensors.wrapped(tensor.clone() if tensor.is_inference() else tensor.detach())
