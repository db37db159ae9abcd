"""Activations that a `forward` calls as functions, such as `F.relu`. Each call is counted as a layer."""

import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from dxnb.backends.records import Leaf
from dxnb.backends.torch import tree
from dxnb.core.types import Layer, Model

_MODULES: dict[str, type[nn.Module]] = {
    "celu": nn.CELU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "hardsigmoid": nn.Hardsigmoid,
    "hardswish": nn.Hardswish,
    "hardtanh": nn.Hardtanh,
    "leaky_relu": nn.LeakyReLU,
    "mish": nn.Mish,
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "selu": nn.SELU,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "softsign": nn.Softsign,
    "tanh": nn.Tanh,
}


def spellings(*names: str) -> list[Callable[..., Any]]:
    """`F.relu`, `torch.relu` and `Tensor.relu`, as far as they exist."""
    homes = (nn.functional, torch, torch.Tensor)
    return [getattr(home, name) for home in homes for name in names if callable(getattr(home, name, None))]


NAMES = {function: name for name in _MODULES for function in spellings(name, f"{name}_")}


class FunctionLayers:
    """Those that the traces of one model have met. A module of the same function stands for each."""

    def __init__(self) -> None:
        # By the calling module, then by the function's name and the number of its call there.
        self._layers: weakref.WeakKeyDictionary[Layer, dict[tuple[str, int], Layer]] = weakref.WeakKeyDictionary()
        self._order: list[tuple[weakref.ref[Layer], str, int]] = []
        self._lock = threading.Lock()

    def find(self, caller: Layer, name: str, number: int, *, may_add: bool) -> Layer | None:
        with self._lock:
            known = self._layers.setdefault(caller, {})
            if may_add and (name, number) not in known:
                known[name, number] = _MODULES[name]()
                self._order.append((weakref.ref(caller), name, number))
            return known.get((name, number))

    def leaves(self, model: Model) -> list[Leaf]:
        """Keyed as `block/F.relu`, then `block/F.relu#2`."""
        paths = {id(module): path for path, module, _ in tree.descend(model)} if self._order else {}
        found = []
        for reference, name, number in self._order:
            if (path := paths.get(id(caller := reference()))) is not None:
                key = f"{path}/F.{name}".lstrip("/") + (f"#{number}" if number > 1 else "")
                found.append(Leaf(key, self._layers[caller][name, number]))
        return found
