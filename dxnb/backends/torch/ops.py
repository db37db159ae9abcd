"""The operations of `backends.namespace.Namespace` in PyTorch."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from dxnb.backends.namespace import FLAG_BLOCK
from dxnb.backends.torch import tensors
from dxnb.backends.torch.tensors import dtype_of, wrapped
from dxnb.core.types import Array, Tensor, Variable

Axes = int | Sequence[int] | None


def _unary(function: Callable[[Tensor], Tensor]) -> Any:
    return lambda self, x: wrapped(function(self._tensor(x)))


def _reduction(function: Callable[..., Tensor]) -> Any:
    def reduce(self: "Operations", x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
        x = self._tensor(x)
        axes = range(x.ndim) if axis is None else [axis] if isinstance(axis, int) else axis
        # To PyTorch, an empty list of axes means all of them.
        return wrapped(function(x, tuple(axes), keepdims) if len(axes) else function(x[None], (0,), False))

    return reduce


def _count_nonzero(x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return torch.sum(x.bool(), axes, keepdims)


class Operations:
    """For one device, on which it makes a new tensor unless an operand lies on another."""

    abs, sign, floor, round = map(_unary, (torch.abs, torch.sign, torch.floor, torch.round))
    square, sqrt, log, tanh, atanh = map(_unary, (torch.square, torch.sqrt, torch.log, torch.tanh, torch.atanh))
    isfinite, isnan, stop_gradient = map(_unary, (torch.isfinite, torch.isnan, torch.detach))
    relu, sigmoid, log_sigmoid = map(_unary, (torch.relu, torch.sigmoid, functional.logsigmoid))
    softplus, softsign = map(_unary, (functional.softplus, functional.softsign))
    all, any, max, min = map(_reduction, (torch.all, torch.any, torch.amax, torch.amin))
    sum, mean, logsumexp, count_nonzero = map(_reduction, (torch.sum, torch.mean, torch.logsumexp, _count_nonzero))

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def _device_of(self, *values: Any) -> torch.device:
        devices = [value.device for value in values if isinstance(value, torch.Tensor)]
        return next((device for device in devices if device.type != "cpu"), devices[0] if devices else self._device)

    def _tensor(self, x: Any, *beside: Any) -> Tensor:
        if isinstance(x, torch.Tensor) and not beside:
            return x
        return tensors.converted(x, self._device_of(x, *beside, *(x if isinstance(x, list | tuple) else ())))

    def _alike(self, *values: Any) -> list[Any]:
        """Tensors on one device. Python's numbers stay as they are."""
        found = [value for value in values if isinstance(value, torch.Tensor)]
        beside = found[0] if found else self._tensor(values[0])
        return [
            self._tensor(value, *found) if isinstance(value, torch.Tensor) else tensors.operand(value, beside)
            for value in values
        ]

    def asarray(self, values: Any, dtype: Any = None, *, like: Tensor | None = None) -> Tensor:
        return wrapped(tensors.converted(values, self._device_of(like), dtype))

    def arange(self, stop: int | Tensor, *, like: Tensor | None = None) -> Tensor:
        return wrapped(torch.arange(int(stop), device=self._device_of(like)))

    def full(self, shape: Sequence[int | Tensor], value: Any, dtype: Any, *, like: Tensor | None = None) -> Tensor:
        value = np.asarray(value).item()
        return wrapped(torch.full(_sizes(shape), value, dtype=dtype_of(dtype), device=self._device_of(like)))

    def zeros_like(self, x: Tensor, dtype: Any = None) -> Tensor:
        return wrapped(torch.zeros_like(self._tensor(x), dtype=dtype and dtype_of(dtype)))

    def ones_like(self, x: Tensor, dtype: Any = None) -> Tensor:
        return wrapped(torch.ones_like(self._tensor(x), dtype=dtype and dtype_of(dtype)))

    def astype(self, x: Tensor, dtype: Any) -> Tensor:
        return wrapped(self._tensor(x).to(dtype_of(dtype)))

    def to_numpy(self, x: Tensor) -> Array:
        x = self._tensor(x)
        return np.array(tensors.on_host(x), copy=x.device.type == "cpu" or None)

    def view(self, x: Tensor) -> Array:
        return tensors.on_host(x)

    def dtype_name(self, x: Tensor) -> str:
        return tensors.name_of(x.dtype)

    def is_floating(self, x: Tensor) -> bool:
        return bool(self._tensor(x).is_floating_point())

    def is_dense(self, x: Tensor) -> bool:
        return not isinstance(x, torch.Tensor) or (x.layout == torch.strided and not x.is_nested)

    def shape(self, x: Tensor) -> Tensor:
        return tuple(x.shape)

    def length(self, x: Tensor) -> Tensor:
        return x.shape[0]

    def with_shape(self, x: Tensor, shape: Sequence[int | None]) -> Tensor:
        if len(shape) != x.ndim or any(size not in (None, own) for size, own in zip(shape, x.shape, strict=True)):
            raise ValueError(f"its shape is {tuple(x.shape)}, and not {tuple(shape)}")
        return x

    def maximum(self, x: Tensor, y: Tensor) -> Tensor:
        return self._bounded(x, y, operator.lt, torch.clamp_min)

    def minimum(self, x: Tensor, y: Tensor) -> Tensor:
        return self._bounded(x, y, operator.gt, torch.clamp_max)

    def _bounded(self, x: Any, y: Any, is_beyond: Callable[[Any, Any], Any], clamp: Callable[..., Tensor]) -> Tensor:
        """At a tie `x` has all of the gradient. PyTorch's own functions give it half or none."""
        if isinstance(x, int) and isinstance(y, int):
            return y if is_beyond(x, y) else x
        x, y = self._alike(x, y)
        if torch.is_grad_enabled() and any(getattr(part, "requires_grad", False) for part in (x, y)):
            return wrapped(torch.where(is_beyond(x, y), y, x))
        return wrapped(clamp(y, x) if torch.is_tensor(y) and not torch.is_tensor(x) else clamp(self._tensor(x), y))

    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        condition = self._tensor(condition, x, y)
        if isinstance(x, np.ndarray) and not isinstance(y, torch.Tensor):
            x = self._tensor(x, condition)
        parts = self._alike(x, y) if torch.is_tensor(x) or torch.is_tensor(y) else self._alike(condition, x, y)[1:]
        return wrapped(torch.where(condition, *parts))

    def divide_or_zero(self, x: Tensor, by: Tensor) -> Tensor:
        x, by = self._alike(x, by)
        is_zero = self._tensor(by == 0, x)
        return wrapped(torch.where(is_zero, 0, x / torch.where(is_zero, 1, by)))

    def add_all(self, parts: Sequence[Tensor]) -> Tensor:
        return wrapped(functools.reduce(torch.add, parts))

    def softmax(self, x: Tensor, axis: int = -1) -> Tensor:
        return wrapped(torch.softmax(self._tensor(x), axis))

    def argmax(self, x: Tensor, axis: int = 0) -> Tensor:
        return wrapped(torch.argmax(_ordered(self._tensor(x)), axis))

    def argmin(self, x: Tensor, axis: int = 0) -> Tensor:
        return wrapped(torch.argmin(_ordered(self._tensor(x)), axis))

    def sort(self, x: Tensor, axis: int = -1) -> Tensor:
        return wrapped(torch.sort(self._tensor(x), axis).values)

    def top_k(self, x: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """`torch.topk` gives ties in any order, so each value's bits are joined with its index in one integer."""
        x = self._tensor(x)
        if k == 1:
            indices = torch.argmax(x, -1, keepdim=True)
        elif x.dtype == torch.float32:
            bits = (x.detach() + 0.0).view(torch.int32)  # The sum turns -0.0 into 0.0.
            keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).long() << 32
            indices = torch.topk(keys - torch.arange(x.shape[-1], device=x.device), k).indices
        else:
            indices = torch.sort(x, dim=-1, descending=True, stable=True).indices[..., :k]
        return wrapped(torch.gather(x, -1, indices)), wrapped(indices)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return wrapped(torch.reshape(self._tensor(x), _sizes(shape)))

    def permute_dims(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return wrapped(torch.permute(self._tensor(x), tuple(axes)))

    def broadcast_to(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return wrapped(torch.broadcast_to(self._tensor(x), _sizes(shape)))

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return wrapped(torch.cat(self._joinable(parts), axis))

    def stack(self, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
        return wrapped(torch.stack(self._joinable(parts), axis))

    def _joinable(self, parts: Sequence[Any]) -> list[Tensor]:
        if all(isinstance(part, torch.Tensor) for part in parts) and len({part.device for part in parts}) == 1:
            return list(parts)
        return [self._tensor(part, *parts) for part in self._alike(*parts)]

    def unstack(self, x: Tensor, axis: int = 0) -> list[Tensor]:
        return list(map(wrapped, torch.unbind(self._tensor(x), axis)))

    def split(self, x: Tensor, sizes: int | Sequence[int], axis: int = 0) -> list[Tensor]:
        x = self._tensor(x)
        each = [x.shape[axis] // sizes] * sizes if isinstance(sizes, int) else list(_sizes(sizes))
        return list(map(wrapped, torch.split(x, each, axis)))

    def repeat(self, x: Tensor, repeats: int | Tensor, axis: int | None = None) -> Tensor:
        x = self._tensor(x)
        counts = int(repeats) if np.ndim(repeats) == 0 else self._tensor(repeats, x)
        return wrapped(torch.repeat_interleave(x, counts, axis))

    def tile(self, x: Tensor, multiples: Sequence[int]) -> Tensor:
        return wrapped(torch.tile(self._tensor(x), _sizes(multiples)))

    def pad(self, x: Tensor, widths: Sequence[Sequence[int | Tensor]]) -> Tensor:
        return wrapped(functional.pad(self._tensor(x), [int(side) for pair in reversed(widths) for side in pair]))

    def rows(self, x: Tensor, start: int, size: int) -> Tensor:
        if x.layout == torch.strided:
            return wrapped(x[start : start + size])
        return self.take(x, np.arange(start, min(start + size, len(x))))

    def take(self, x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
        x = self._tensor(x) if isinstance(x, torch.Tensor) else self._tensor(x, indices)
        indices, axis = tensors.converted(indices, x.device, torch.int64), axis % x.ndim
        if x.layout != torch.strided:
            return torch.index_select(x.to_sparse_coo(), axis, indices)
        taken = torch.index_select(x, axis, indices.reshape(-1))
        return wrapped(taken.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])))

    def take_per_row(self, x: Tensor, indices: Tensor) -> Tensor:
        x = self._tensor(x, indices)
        indices = tensors.converted(indices, x.device, torch.int64)
        rows = torch.arange(len(x), device=x.device).reshape(-1, *[1] * (indices.ndim - 1))
        return wrapped(x[rows, indices])

    def one_hot(self, indices: Tensor, depth: int, dtype: Any = "float32") -> Tensor:
        """An index out of range gives zeros, and no check makes the host wait."""
        indices = self._tensor(indices)
        return wrapped((indices[..., None] == torch.arange(depth, device=indices.device)).to(dtype_of(dtype)))

    def window_mean(self, images: Tensor, window: tuple[int, int]) -> Tensor:
        means = functional.avg_pool2d(self._tensor(images).permute(0, 3, 1, 2), _sizes(window), 1)
        return wrapped(means.permute(0, 2, 3, 1))

    def resize_by_area(self, images: Tensor, size: Sequence[int]) -> Tensor:
        """PyTorch's own "area" counts a pixel whole that is only partly covered."""
        resized = self._tensor(images).float()
        for axis, length in zip((1, 2), size, strict=True):
            resized = (wrapped(resized.movedim(axis, -1)) @ _overlaps(resized.shape[axis], length)).movedim(-1, axis)
        return wrapped(resized)

    def read(self, variable: Variable) -> Tensor:
        return wrapped(variable.detach())

    def assign(self, variable: Variable, value: Tensor) -> None:
        """Into new memory, so that what was read before keeps its values."""
        value = tensors.converted(value, variable.device, variable.dtype)
        with torch.inference_mode(False), torch.no_grad():
            variable.set_(value.expand_as(variable).clone(memory_format=torch.contiguous_format))

    def assign_add(self, variable: Variable, amount: Tensor) -> None:
        self.assign(variable, variable + amount)

    def scatter(self, variable: Variable, indices: Tensor, values: Tensor | int) -> None:
        indices = tensors.converted(indices, variable.device, torch.int64)
        if isinstance(values, int):
            variable.index_fill_(0, indices.reshape(-1), values)
        else:
            variable[indices] = tensors.converted(values, variable.device, variable.dtype).detach()

    def count_flags(self, flags: Variable) -> Tensor:
        """Eight to a 64-bit word. A block's words can be added before a byte overflows its sign."""
        words = flags.view(torch.int64).reshape(-1, FLAG_BLOCK // 8)
        return wrapped(words.sum(1)[:-1].view(torch.int8).sum())


def _sizes(shape: Sequence[Any]) -> tuple[int, ...]:
    return tuple(map(int, shape))


def _ordered(x: Tensor) -> Tensor:
    return x.byte() if x.dtype == torch.bool else x


def _overlaps(old: int, new: int) -> Array:
    """(old, new): the share of each new pixel that each old one covers."""
    edges, starts = np.linspace(0, old, new + 1), np.arange(old)[:, None]
    return np.asarray(np.clip(np.minimum(starts + 1, edges[1:]) - np.maximum(starts, edges[:-1]), 0, 1) * new / old)
