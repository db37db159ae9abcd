"""A model's architecture and weights, in an order that renaming, freezing and compiling do not change."""

import json
from collections.abc import Callable, Iterator

import torch
from torch.nn.parameter import is_lazy

from dxnb.backends.torch import layer_kinds, tensors, tree
from dxnb.core import nests
from dxnb.core.digest import digest
from dxnb.core.types import Array, Layer, Model, Tensor

_WATCHED_PER_WEIGHT = 2**8


def architecture(model: Model) -> str:
    def describe(layer: Layer) -> str:
        shapes = sorted(list(weight.shape) for weight in layer.parameters() if not is_lazy(weight))
        return json.dumps([layer_kinds.kind_of(layer), shapes])

    return digest(describe(leaf.layer) for leaf in tree.leaves(model))


def _saved(model: Model) -> dict[str, Tensor]:
    """What a checkpoint holds: the parameters and the lasting buffers. A quantised layer packs several in one entry."""
    return {
        name if not at else f"{name}.{at}": part
        for name, entry in tree.unwrapped(model).state_dict(keep_vars=True).items()
        for at, part in enumerate(nests.flatten(entry))
        if isinstance(part, torch.Tensor) and not is_lazy(part)
    }


def on_host(model: Model) -> Iterator[Array]:
    return map(tensors.on_host, _saved(model).values())


def checksum_function(model: Model) -> Callable[[], int]:
    """Each weight is sampled, since a step of training moves nearly all of its values."""
    watched = [weight for weight in _saved(model).values() if weight.is_floating_point() and not weight.is_sparse]

    def checksum() -> int:
        samples: dict[torch.device, list[Tensor]] = {}
        for weight in watched:
            values = weight.detach().as_strided([weight.numel()], [1]) if _is_packed(weight) else weight.detach()
            samples.setdefault(weight.device, []).append(values.flatten()[:: weight.numel() // _WATCHED_PER_WEIGHT | 1])
        return sum(int(torch.cat(parts).float().view(torch.int32).sum()) for parts in samples.values()) % 2**63

    return checksum


def _is_packed(weight: Tensor) -> bool:
    """Flattening a channels-last kernel would copy it."""
    return bool(weight.ndim == 4 and weight.is_contiguous(memory_format=torch.channels_last))


def broken_weight(model: Model) -> str | None:
    """A buffer may be a mask, and hold infinity on purpose."""
    learnt = {name for name, _ in tree.unwrapped(model).named_parameters()}
    for name, weight in _saved(model).items():
        if weight.is_floating_point() and (~weight.isfinite() if name in learnt else weight.isnan()).any():
            return name
    return None
