"""One column of a table, or one of a model's several inputs, as numbers."""

import dataclasses
import math
import numbers
from typing import Any, Self

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.types import Array

NUMBER, CATEGORY, TEXT = KINDS = "number", "category", "text"
LONGEST_TEXT = 20_000  # Characters.
_ROOM = 32  # For the characters that edits add.


@dataclasses.dataclass(frozen=True)
class Field:
    """A number stays as it is, a category becomes its place in `values`, and text its code points. NaN is missing."""

    name: str | int
    kind: str
    dtype: str  # The user's, as pandas names it.
    shape: tuple[int, ...] = ()  # In one input.
    values: tuple[Any, ...] = ()  # The categories, also of numbers whose dtype is "category".
    is_ordered: bool = False
    length: int = 0  # Of text, with its padding.

    @classmethod
    def of(cls, name: str | int, part: Any, *, as_text: bool = False, is_exact: bool = False) -> Self:
        """From a Series or an array that holds it for every input.

        With `is_exact`, whole numbers that a float would round, such as long ids, are held as categories.
        """
        dtype, shape = str(part.dtype), tuple(part.shape[1:])
        if as_text:
            return cls(name, TEXT, dtype, shape, length=max(map(len, sentences_in(part))) + _ROOM)
        if dtype == "category":
            values = tuple(_plain(name, value) for value in part.cat.categories)
            return cls(name, NUMBER if _are_numbers(values) else CATEGORY, dtype, shape, values, part.cat.ordered)
        is_long = is_exact and part.dtype.kind in "iu" and ((part > 2**53) | (part < -(2**53))).any()
        if part.dtype.kind in "biuf" and not is_long:
            return cls(name, NUMBER, dtype, shape)
        values = tuple(value for value in dict.fromkeys(_cells(name, part)) if value is not None)
        if values and _are_numbers(values) and not is_long:
            return cls(name, NUMBER, dtype, shape)
        return cls(name, CATEGORY, dtype, shape, tuple(sorted(values, key=str)))

    @property
    def size(self) -> int:
        """How many numbers stand for it."""
        return self.length if self.kind == TEXT else math.prod(self.shape)

    @property
    def is_whole(self) -> bool:
        return self.kind != NUMBER or self.is_flag or "int" in self.dtype.lower()

    @property
    def is_flag(self) -> bool:
        return self.dtype.startswith("bool")

    def joined(self, other: "Field") -> "Field":
        """One that holds the values of both. This one's codes stay as they are."""
        values = tuple(dict.fromkeys(self.values + other.values))
        return dataclasses.replace(self, values=values, length=max(self.length, other.length))

    def encoded(self, part: Any) -> Array:
        """(inputs, size)"""
        if self.kind == TEXT:
            return code_points(sentences_in(part), self.length)
        if self.kind == CATEGORY:
            codes = {value: code for code, value in enumerate(self.values)}
            values = np.array([codes.get(cell, np.nan) for cell in _cells(self.name, part)], np.float32)
        elif isinstance(part.dtype, np.dtype) and part.dtype.kind in "biuf":
            values = np.asarray(part)
        else:
            values = np.array(_cells(self.name, part), np.float64)
        return values.reshape(len(part), self.size)

    def decoded(self, block: Array, *, missing: object = None) -> Array:
        """(inputs, *shape). `missing` stands for a category that is."""
        return self._values(block, missing).reshape(len(block), *self.shape)

    def series(self, block: Array) -> Any:
        """A column in the user's dtype, unless that cannot hold the values."""
        import pandas

        values = self._values(block, np.nan).ravel()
        if self.dtype == "category":
            column = pandas.Series(values)
            fits = column.dropna().isin(self.values).all()  # A gradient may have moved a number between them.
            return column.astype(pandas.CategoricalDtype(self.values, self.is_ordered)) if fits else column
        if self.kind == NUMBER and self.is_whole:
            is_nullable = not self.dtype.islower() or self.dtype == "boolean" or "[" in self.dtype
            if values.dtype.kind == "f" and not (is_nullable and (np.nan_to_num(values) % 1 == 0).all()):
                return pandas.Series(values)
        column = pandas.Series(values, dtype=values.dtype)
        return column if self.dtype.startswith(("<U", "|S")) else column.astype(self.dtype)

    def shown(self, code: float) -> str | None:
        """A cell in words. None for a plain number."""
        if np.isnan(code):
            return "missing"
        if self.kind == CATEGORY:
            return str(self.values[int(code)]) or "''"
        return str(bool(code)) if self.is_flag and code in (0, 1) else None

    def _values(self, block: Array, missing: object) -> Array:
        if self.kind == TEXT:
            return np.array(sentences_of(block), object)
        if self.kind == CATEGORY:
            codes = np.nan_to_num(block, nan=-1).astype(np.intp)
            return np.asarray(np.array([*self.values, missing], object)[codes])
        name = "bool" if self.is_flag else self.dtype.lower().partition("[")[0]
        if not name.startswith(("bool", "int", "uint", "float")):
            return block.astype(np.float64)
        with np.errstate(invalid="ignore"):
            cast = block.astype(name)
        return cast if cast.dtype.kind == "f" or (cast == block).all() else block.astype(np.float64)

    def to_json(self) -> dict[str, Any]:
        about = {"name": self.name, "kind": self.kind, "dtype": self.dtype, "shape": self.shape}
        return {**about, "values": self.values, "ordered": self.is_ordered, "length": self.length}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        if saved["kind"] not in KINDS or not isinstance(saved["name"], str | int):
            raise ValueError("one of its columns is of no known kind")
        shape, values = tuple(map(int, saved["shape"])), tuple(_plain(saved["name"], it) for it in saved["values"])
        about = saved["name"], saved["kind"], str(saved["dtype"])
        return cls(*about, shape, values, bool(saved["ordered"]), int(saved["length"]))


def code_points(sentences: list[str], length: int) -> Array:
    """(sentences, length), padded with zeros."""
    return np.array(sentences, f"U{length}").view(np.uint32).reshape(len(sentences), length).astype(np.float32)


def sentences_of(codes: Array) -> list[str]:
    sentences: list[str] = np.ascontiguousarray(codes, np.uint32).view(f"U{codes.shape[1]}").ravel().tolist()
    return sentences


def holds_text(part: Any) -> bool:
    """Is any of it a string?"""
    return part.dtype.kind in "OSUT" and any(isinstance(cell, str | bytes) for cell in np.asarray(part).flat)


def _are_numbers(values: tuple[Any, ...]) -> bool:
    return all(isinstance(value, numbers.Real) for value in values)


def _cells(name: str | int, part: Any) -> list[Any]:
    """Python's own values, and None for a missing one."""
    import pandas

    cells = np.asarray(part.astype(object)).ravel()
    return [None if is_missing else _plain(name, it) for it, is_missing in zip(cells, pandas.isna(cells), strict=True)]


def _plain(name: str | int, value: Any) -> Any:
    import pandas

    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, pandas.Timestamp | pandas.Timedelta):
        return str(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise Error(f"{argument('x')} holds {checks.brief(value)}, which is not UTF-8. Decode it first.") from None
    raise Error(
        f"{argument('x')} holds {checks.brief(value)} in column {name!r}, which is no number, text or time. Leave that "
        "column out, or convert it with .astype(str)."
    )


def sentences_in(part: Any) -> list[str]:
    sentences = _cells("text", part)
    for place, sentence in enumerate(sentences):
        if not isinstance(sentence, str) or sentence.endswith("\0"):
            raise Error(
                f"{argument('x')} holds {checks.brief(sentence)} in input {place:,}, among sentences. Drop it, or put "
                "plain text in its place."
            )
        if len(sentence) > LONGEST_TEXT:
            raise Error(
                f"{argument('x')} has {len(sentence):,} characters in input {place:,}, and the limit is "
                f"{LONGEST_TEXT:,}. Cut it to what the model reads."
            )
    return sentences
