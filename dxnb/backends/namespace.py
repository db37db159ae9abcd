"""The operations on tensors that the algorithms are written in."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from dxnb.core.types import Array, Tensor, Variable

Op: TypeAlias = Callable[..., Tensor]


class Namespace(Protocol):
    """Where an operand may be a tensor, it may also be a NumPy array or a number. A dtype may be its name."""

    # As in the Python array API standard, but `axis` may be passed by position and be a list.
    abs: Op
    all: Op
    any: Op
    argmax: Op
    argmin: Op
    astype: Op
    atanh: Op
    broadcast_to: Op
    concat: Op
    count_nonzero: Op
    floor: Op
    isfinite: Op
    isnan: Op
    log: Op
    max: Op
    maximum: Op
    mean: Op
    min: Op
    minimum: Op
    ones_like: Op
    permute_dims: Op
    repeat: Op
    reshape: Op
    round: Op
    sign: Op
    sort: Op
    sqrt: Op
    square: Op
    stack: Op
    sum: Op
    tanh: Op
    tile: Op
    unstack: Op
    where: Op
    zeros_like: Op

    # As in every library for neural networks.
    log_sigmoid: Op
    logsumexp: Op
    relu: Op
    sigmoid: Op
    softmax: Op
    softplus: Op
    softsign: Op
    stop_gradient: Op

    # A new tensor lies where `like` does. Called on a back end's own namespace, they need none.
    def asarray(self, values: Any, dtype: Any = None, *, like: Tensor | None = None) -> Tensor: ...

    def arange(self, stop: int | Tensor, *, like: Tensor | None = None) -> Tensor:
        """In int64."""

    def full(self, shape: Sequence[int | Tensor], value: Any, dtype: Any, *, like: Tensor | None = None) -> Tensor: ...

    def to_numpy(self, x: Tensor) -> Array:
        """A copy on the host. A sparse tensor is made dense."""

    def dtype_name(self, x: Tensor) -> str: ...

    def is_floating(self, x: Tensor) -> bool: ...

    def is_dense(self, x: Tensor) -> bool:
        """Neither sparse nor ragged."""

    def shape(self, x: Tensor) -> Tensor:
        """Its sizes, also those that `x.shape` does not know until a compiled function runs."""

    def length(self, x: Tensor) -> Tensor:
        """Likewise, the size of its first axis, in int64."""

    def with_shape(self, x: Tensor, shape: Sequence[int | None]) -> Tensor:
        """The same values, with what is known of their shape."""

    def rows(self, x: Tensor, start: int, size: int) -> Tensor:
        """A slice, made where `x` lies. It may be sparse or ragged."""

    def take(self, x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
        """`indices` may have any shape. By its first axis, `x` may be sparse or ragged."""

    def take_per_row(self, x: Tensor, indices: Tensor) -> Tensor:
        """`x[row, indices[row]]` for each row."""

    def split(self, x: Tensor, sizes: int | Sequence[int], axis: int = 0) -> list[Tensor]:
        """Into so many equal parts, or into parts of these sizes."""

    def pad(self, x: Tensor, widths: Sequence[Sequence[int | Tensor]]) -> Tensor:
        """With zeros, before and after each axis."""

    def one_hot(self, indices: Tensor, depth: int, dtype: Any = "float32") -> Tensor: ...

    def add_all(self, parts: Sequence[Tensor]) -> Tensor: ...

    def divide_or_zero(self, x: Tensor, by: Tensor) -> Tensor:
        """0 where `by` is 0, with a gradient of 0 there."""

    def top_k(self, x: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """The values and their indices along the last axis, highest first. Ties go to the lower index."""

    def window_mean(self, images: Tensor, window: tuple[int, int]) -> Tensor:
        """Of every window that fits, in images of shape (n, rows, columns, channels)."""

    def resize_by_area(self, images: Tensor, size: Sequence[int]) -> Tensor: ...

    # A variable, from `Backend.variable`, may stand for a tensor. These change it in place.
    def read(self, variable: Variable) -> Tensor: ...

    def assign(self, variable: Variable, value: Tensor) -> None: ...

    def assign_add(self, variable: Variable, amount: Tensor) -> None: ...

    def scatter(self, variable: Variable, indices: Tensor, values: Tensor | int) -> None:
        """`variable[indices] = values`"""

    def count_flags(self, flags: Variable) -> Tensor:
        """Of int8 zeros and ones, without the last `FLAG_BLOCK`. Their number is a multiple of that."""

    def view(self, x: Tensor) -> Array:
        """On the host, without a copy where it lies there."""


FLAG_BLOCK = 512
