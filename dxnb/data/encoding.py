"""Tables, several inputs and sentences as the one array of numbers that a search moves, and back."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import batches, collecting
from dxnb.data.fields import CATEGORY, NUMBER, TEXT, Field, holds_text

# What the user passed: a DataFrame, a 2-D array with strings, a dict or list of arrays; one column, in three ways.
CONTAINERS = "frame", "matrix", "dict", "list", "array", "series", "strings"
_MOST_NAMED_VALUES = 2048


@dataclasses.dataclass(frozen=True)
class Encoding:
    """The fields lie end to end in a row."""

    container: str
    fields: tuple[Field, ...]

    @classmethod
    def of(cls, x: Any, *, as_table: bool = False) -> Self | None:
        """None for one array of numbers. A single column of strings is text, unless `as_table`."""
        container, parts = _taken_apart(x)
        if container is None:
            return None
        if len(parts) == 1 and not as_table:
            ((name, part),) = parts.items()
            if holds_text(part) and np.prod(part.shape[1:]) == 1:
                return cls(container, (Field.of(name, part, as_text=True),))
        is_exact = as_table and any(map(holds_text, parts.values()))  # Then its rows are never handed on as floats.
        return cls(container, tuple(Field.of(name, part, is_exact=is_exact) for name, part in parts.items()))

    @property
    def is_text(self) -> bool:
        return self.fields[0].kind == TEXT

    @functools.cached_property
    def is_table(self) -> bool:
        """Is each field a cell or a short run of them?"""
        is_flat = all(np.count_nonzero(np.greater(field.shape, 1)) <= 1 for field in self.fields)
        return not self.is_text and is_flat and max(field.size for field in self.fields) <= _MOST_NAMED_VALUES

    @functools.cached_property
    def is_numeric(self) -> bool:
        return all(field.kind == NUMBER for field in self.fields)

    @property
    def is_plain(self) -> bool:
        """Is a row of numbers just what the user's own row holds?"""
        return self.is_numeric and self.container == "frame"

    @functools.cached_property
    def spans(self) -> list[slice]:
        ends = itertools.accumulate((field.size for field in self.fields), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    @property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    @functools.cached_property
    def by_column(self) -> list[Field]:
        """For each number in a row, the field that it is of."""
        return [field for field in self.fields for _ in range(field.size)]

    @functools.cached_property
    def is_coded(self) -> Array:
        """For each number in a row: does it stand for a category?"""
        return np.repeat([field.kind == CATEGORY for field in self.fields], [field.size for field in self.fields])

    @functools.cached_property
    def column_names(self) -> list[str] | None:
        if not self.is_table:
            return None
        names = []
        for field in self.fields:
            name = f"x{field.name}" if self.container in ("matrix", "list") else str(field.name)
            names += [name] if field.size == 1 else [f"{name}[{at}]" for at in range(field.size)]
        return names

    def encoded(self, x: Any) -> Array:
        """(inputs, size). Its categories must be among this encoding's: see `joined`."""
        parts = _taken_apart(x)[1].values()
        blocks = [field.encoded(part) for field, part in zip(self.fields, parts, strict=True)]
        return np.concatenate(blocks, 1, dtype=np.result_type(np.float32, *blocks))

    def decoded(self, rows: Array) -> Any:
        """In the container and the dtypes that the user passed."""
        if self.container == "frame":
            return self.frame(rows)
        if self.container == "series":
            return self.fields[0].series(rows)
        return self.arrays(rows).tolist() if self.container == "strings" else self.arrays(rows)

    def arrays(self, rows: Array, *, missing: object = np.nan) -> Nest:
        """Likewise, but in NumPy alone: a table is one array, and strings are objects."""
        if self.is_plain:
            return rows
        parts = list(self.by_name(rows, missing=missing).values())
        if self.container in ("frame", "matrix"):
            return np.stack(parts, 1, dtype=object)
        return self.packed(parts)

    def by_name(self, rows: Array, *, missing: object = np.nan) -> dict[str, Array]:
        pairs = zip(self.fields, self.spans, strict=True)
        return {str(field.name): field.decoded(rows[:, span], missing=missing) for field, span in pairs}

    def packed(self, parts: list[Any]) -> Nest:
        """Something for each field, as the user's inputs are nested. A table's columns go by name."""
        if self.container in ("dict", "frame"):
            return {str(field.name): part for field, part in zip(self.fields, parts, strict=True)}
        return parts if self.container == "list" else parts[0]

    def frame(self, rows: Array) -> Any:
        """For a table or text."""
        import pandas

        if self.is_text:
            return self.fields[0].series(rows).to_frame(self.fields[0].name)
        table = pandas.concat([field.series(rows[:, [at]]) for at, field in enumerate(self.by_column)], axis=1)
        own_names = [field.name for field in self.fields]
        return table.set_axis(own_names if self.container == "frame" else self.column_names, axis=1)

    def joined(self, other: "Encoding") -> "Encoding | None":
        """One for the inputs of both, in which this one's codes stay. None if they are not of one kind."""
        if self.is_text and other.is_text:
            return Encoding(self.container, (self.fields[0].joined(other.fields[0]),))
        ours, theirs = ([(it.name, it.kind, it.size) for it in each.fields] for each in (self, other))
        return Encoding(self.container, tuple(map(Field.joined, self.fields, other.fields))) if ours == theirs else None

    def recoded(self, rows: Array, source: "Encoding") -> Array:
        """Rows in the encoding `source`, which this one was joined with."""
        if self.is_text:
            return np.pad(rows, [(0, 0), (0, self.size - source.size)])
        rows = rows.copy()
        for field, theirs, span in zip(self.fields, source.fields, self.spans, strict=True):
            if field.kind == CATEGORY:
                rows[:, span] = field.encoded(theirs.decoded(rows[:, span]))
        return rows

    def to_json(self) -> dict[str, Any]:
        return {"container": self.container, "fields": [field.to_json() for field in self.fields]}

    @classmethod
    def from_json(cls, saved: dict[str, Any], shape: tuple[int, ...]) -> Self:
        """For rows of this shape."""
        encoding = cls(saved["container"], tuple(map(Field.from_json, saved["fields"])))
        if encoding.container not in CONTAINERS or shape != (encoding.size,):
            raise ValueError("its columns do not match its findings")
        return encoding


def _taken_apart(x: Any) -> tuple[str | None, dict[Any, Any]]:
    """The container, and each field's values by its name. None for what is one array of numbers."""
    if hasattr(x, "iloc"):
        return ("frame", _columns(x)) if x.ndim == 2 else ("series", {"text": x}) if holds_text(x) else (None, {})
    is_listed = isinstance(x, list | tuple)
    x = batches.sliceable(x)
    if nests.is_nested(x):
        named = dict(x) if isinstance(x, Mapping) else dict(enumerate(x))
        collecting.check_dense(x)
        if any(part is None or nests.is_nested(part) for part in named.values()):
            raise Error(
                f"{argument('x')} holds {checks.brief(x)}. Pass one dict or list, with an array for each input."
            )
        parts = {name: _held(part) for name, part in named.items()}
        if len(parts) == 1 and not any(map(holds_text, parts.values())):
            return None, {}
        return "dict" if isinstance(x, Mapping) else "list", parts
    collecting.check_dense(x)
    first = batches.sliced(x, 0, 1)
    if (
        hasattr(first, "toarray")
        or batches.as_array(first).dtype.kind not in "OSUT"
        or not holds_text(x := np.asarray(x))
    ):
        return None, {}
    if x.ndim == 2 and x.shape[1] > 1:
        return "matrix", dict(enumerate(x.T))
    return "strings" if is_listed and x.ndim == 1 else "array", {"text": x}


def _held(part: Any) -> Any:
    """A Series keeps its dtype."""
    if hasattr(part, "iloc") and part.ndim == 1:
        return part
    return batches.as_array(part.toarray() if hasattr(part, "toarray") else part)


def _columns(frame: Any) -> dict[Any, Any]:
    columns = {name if isinstance(name, str | int) else str(name): column for name, column in frame.items()}
    if len(columns) != frame.shape[1]:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise Error(f"{argument('x')} has the column {twice!r} more than once. Give each its own name.")
    return columns
