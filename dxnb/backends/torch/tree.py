"""Walk a model's nested modules, and give each leaf a unique key."""

from collections.abc import Iterator

from torch import nn

from dxnb.backends.records import Leaf
from dxnb.backends.torch import internals, layer_kinds
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Layer, Model

_HOLDERS = (nn.ParameterList, nn.ParameterDict)


def unwrapped(module: Layer) -> Layer:
    """What `torch.compile` or a wrapper for several devices was given."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    original = internals.compiled_original(module)
    return module if original is None else unwrapped(original)


def children(module: Layer) -> list[tuple[str, Layer]]:
    if layer_kinds.is_opaque(module):
        return []
    return [
        (name, unwrapped(child))
        for name, child in module.named_children()
        if name != "parametrizations" and not isinstance(child, _HOLDERS)
    ]


def descend(model: Model) -> Iterator[tuple[str, Layer, bool]]:
    """The model and each module inside it, once: the path at which it first appears, and whether it has children."""
    seen: set[int] = set()
    stack = [("", unwrapped(model))]
    while stack:
        path, module = stack.pop()
        if id(module) not in seen:
            seen.add(id(module))
            inner = children(module)
            yield path, module, bool(inner)
            stack.extend((f"{path}/{name}" if path else name, child) for name, child in reversed(inner))


def leaves(model: Model) -> list[Leaf]:
    """Every module that has no children or has weights of its own."""
    keys = UniqueKeys()
    return [
        Leaf(keys.claim(path or layer_kinds.kind_of(module)), module)
        for path, module, has_children in descend(model)
        if not has_children or next(module.parameters(recurse=False), None) is not None
    ]
