"""The tensors that the algorithms hold, and their way to and from NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from dxnb.backends.torch import internals
from dxnb.core.errors import Error
from dxnb.core.types import Array, Tensor

CPU = torch.device("cpu")
_PINNED_FROM = 2**20  # Bytes. A copy from pinned memory runs beside the device's work, and pinning costs a copy.
_WIDER = {"uint16": "int32", "uint32": "int64", "uint64": "int64"}  # PyTorch has few operations on these.


class DeviceArray(torch.Tensor):
    """A tensor that follows the seam's rules on any device.

    An operand may be a NumPy array, `np.asarray` reads it, and `x += y` makes a new tensor. A model is never given one.
    """

    __torch_function__ = internals.NO_DISPATCH
    __hash__ = torch.Tensor.__hash__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(on_host(self), dtype, copy=copy or None)

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def numpy(self, *, force: bool = False) -> Array:
        return on_host(self)

    def __iter__(self) -> Iterator[Tensor]:
        return map(wrapped, self.unbind(0))

    def __getitem__(self, index: Any) -> Tensor:
        return wrapped(torch.Tensor.__getitem__(self, index))

    def __neg__(self) -> Tensor:
        return wrapped(torch.neg(self))

    def __abs__(self) -> Tensor:
        return wrapped(torch.abs(self))

    def __invert__(self) -> Tensor:
        return wrapped(torch.bitwise_not(self))

    def __matmul__(self, other: Any) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):  # The user's autocast is for the model alone.
            return wrapped(torch.matmul(self, operand(other, self)))


def _binary(name: str) -> Callable[[Tensor, Any], Tensor]:
    method = getattr(torch.Tensor, name)

    def apply(self: Tensor, other: Any) -> Tensor:
        result = method(self, operand(other, self))
        return result if result is NotImplemented else wrapped(result)

    return apply


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(DeviceArray, f"__{_name}__", _binary(f"__{_name}__"))
    setattr(DeviceArray, f"__i{_name}__", _binary(f"__{_name}__"))
    setattr(DeviceArray, f"__r{_name}__", _binary(f"__r{_name}__"))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(DeviceArray, f"__{_name}__", _binary(f"__{_name}__"))


def wrapped(tensor: Tensor) -> Tensor:
    """The same memory, and the same place in the autograd graph. A sparse tensor stays as it is."""
    if type(tensor) is DeviceArray or tensor.layout != torch.strided or tensor.is_nested:
        return tensor
    return tensor.as_subclass(DeviceArray)


def plain(tensor: Tensor) -> Tensor:
    return tensor.as_subclass(torch.Tensor) if type(tensor) is DeviceArray else tensor


def detached(part: Any) -> Any:
    """Anything that is no tensor is left as it is."""
    if not isinstance(part, torch.Tensor):
        return part
    return wrapped(part.detach() if part.requires_grad else part)


def operand(value: Any, beside: Tensor) -> Any:
    """NumPy's values take the dtype of a floating-point tensor that they meet."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return converted(value, beside.device, beside.dtype if beside.is_floating_point() else None)
    return value


def dtype_of(dtype: Any) -> torch.dtype:
    if isinstance(dtype, torch.dtype):
        return dtype
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    found: torch.dtype = getattr(torch, _WIDER.get(name, name))
    return found


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def converted(values: Any, device: torch.device, dtype: Any = None) -> Tensor:
    """A tensor on this device. It never shares memory with an array, and the host does not wait for the copy."""
    dtype = None if dtype is None else dtype_of(dtype)
    if isinstance(values, torch.Tensor):
        return values.to(device, dtype, non_blocking=device.type != "cpu" and not values.is_pinned())
    if isinstance(values, bool | int | float):
        return torch.full((), values, dtype=dtype, device=device)
    if isinstance(values, list | tuple) and any(isinstance(part, torch.Tensor) for part in values):
        return torch.stack([converted(part, device, dtype) for part in values])
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise Error(
            "A PyTorch model takes numbers, and the inputs hold text. Pass the preprocess= that makes its inputs, "
            "such as a tokeniser, or pass what that returns."
        )
    if array.dtype == np.float64 and isinstance(values, list | tuple):
        dtype = dtype or torch.float32
    own = dtype_of(array.dtype)
    is_pinned = device.type == "cuda" and array.nbytes >= _PINNED_FROM
    with torch.inference_mode(False):
        staged = torch.empty(array.shape, dtype=own, device=CPU, pin_memory=is_pinned)
        np.copyto(staged.numpy(), array, casting="unsafe")
        return staged.to(device, dtype, non_blocking=device.type == "cuda")


def on_host(tensor: Tensor) -> Array:
    """Without a copy where it lies there. NumPy has no bfloat16, which becomes float32."""
    tensor = plain(tensor).detach()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64):
        tensor = tensor.float()
    values: Array = tensor.numpy(force=True)
    return values
