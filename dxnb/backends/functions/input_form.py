"""Hand a function its inputs in the form that the user gave them in."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.core import nests
from dxnb.core.types import Array, Nest


@dataclasses.dataclass(frozen=True)
class InputForm:
    """The container and the dtypes of the user's inputs. A search holds them as floats, and tensors hold bytes."""

    empty_table: Any = None  # A DataFrame or a Series with no rows.
    is_list: bool = False  # Of sentences.
    dtype: np.dtype[Any] | None = None  # Of one array of numbers.

    @classmethod
    def of(cls, x: Any) -> Self:
        if hasattr(x, "iloc"):
            return cls(empty_table=x.iloc[:0].copy())
        if isinstance(x, list | tuple):
            return cls(is_list=bool(x) and isinstance(x[0], str))
        dtype = getattr(x, "dtype", None)
        return cls(dtype=dtype.newbyteorder("=") if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None)

    def restored(self, batch: Nest) -> Any:
        """A copy, since a function may write into it."""
        if hasattr(batch, "iloc") or hasattr(batch, "tocsr"):
            return batch.copy()
        batch = nests.map_structure(_on_host, batch)
        if self.empty_table is not None:
            return self._table(batch)
        if self.is_list:
            return batch.ravel().tolist()
        return batch if self.dtype is None or nests.is_nested(batch) else _cast(batch, self.dtype)

    def _table(self, batch: Nest) -> Any:
        import pandas

        empty = self.empty_table
        if empty.ndim == 1:
            return _column(batch, empty.dtype).rename(empty.name)
        columns = [batch[str(name)] for name in empty.columns] if isinstance(batch, Mapping) else batch.T
        table = pandas.concat(list(map(_column, columns, empty.dtypes)), axis=1)
        return table.set_axis(empty.columns, axis=1)


def _on_host(part: Any) -> Array:
    values = np.array(xp.to_numpy(part) if is_tensor(part) else part)
    if values.dtype.kind not in "OS":
        return values
    decoded = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in values.flat]
    return np.array(decoded, object).reshape(values.shape)


def _column(values: Array, dtype: Any) -> Any:
    import pandas

    if isinstance(dtype, np.dtype):
        return pandas.Series(_cast(values.ravel(), dtype))
    return pandas.Series(values.ravel()).astype(dtype)


def _cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """Fractions and missing values stay floats, since whole numbers would make another input of them."""
    if dtype.kind in "biu" and values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = values.astype(dtype)
        return whole if (whole == values).all() else values
    return values.astype(dtype, copy=False)
