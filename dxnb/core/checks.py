"""Checks of plain arguments, each refusing with the argument's name, its value and the fix."""

import difflib
import math
import numbers
import os
import reprlib
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.core.arguments import option
from dxnb.core.errors import Error

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def brief(value: object) -> str:
    """A value as a message shows it: on one line, and an array by its shape."""
    if hasattr(value, "shape") and bool(getattr(value, "ndim", 0)):
        return f"<array of shape {tuple(value.shape)}>"
    return " ".join(_short.repr(value).split("\n"))


def count(name: str, value: object, *, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise Error(f"{option(name, brief(value))} is not a count. Pass a whole number, {least} or more.")
    return int(value)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else count(name, value)


def number(name: str, value: object, *, least: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise Error(f"{option(name, brief(value))} is not a finite number. Pass one, such as 0.5.")
    if float(value) < least:
        raise Error(f"{option(name, value)} is too small. Pass {least:g} or more.")
    return float(value)


def positive(name: str, value: object) -> float:
    if (checked := number(name, value)) <= 0:
        raise Error(f"{option(name, value)} is too small. Pass a number above 0.")
    return checked


def amounts(name: str, value: Any) -> NDArray[np.float64]:
    """One finite number, or an array of them."""
    try:
        # NumPy cannot read a tensor that lies on a GPU or requires a gradient.
        array = np.asarray(value.tolist() if hasattr(value, "requires_grad") else value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
        raise Error(f"{option(name, brief(value))} is not a finite number. Pass one, or an array of them.")
    return array.astype(np.float64)


def plain(value: object) -> Any:
    """Python's own numbers, and nested tuples for an array: what a frozen value can compare and JSON can hold."""
    listed = value if isinstance(value, list) else np.asarray(value).tolist()
    if not isinstance(listed, list):
        return listed
    return tuple(item if type(item) in (int, float, bool, str) else plain(item) for item in listed)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise Error(f"{option(name, brief(value))} is not a flag. Pass True or False.")
    return value


def choice(name: str, value: object, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise Error(f"{option(name, brief(value))} is unknown. Pass {' or '.join(map(repr, options))}.")
    return value


def names(name: str, value: Any, of: str) -> tuple[str, ...]:
    if (not isinstance(value, Sequence) and getattr(value, "ndim", 0) != 1) or isinstance(value, str | bytes):
        raise Error(f"{option(name, brief(value))} is not a list. Pass a name for each {of}, in order.")
    return tuple(item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in value)


def path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise Error(f"{option(name, brief(value))} is not a file name. Pass a string or a pathlib.Path.")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser raises on "~draft.dxnb")


def quoted_for_shell(text: str) -> str:
    """A file's name as a shell takes it. Windows has no single quotes, and allows no double ones in a name."""
    return f'"{text}"' if sys.platform == "win32" else shlex.quote(text)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or else the first few."""
    names = list(known)
    endings = [name for name in names if name.rpartition("/")[2] == word]
    if near := endings or difflib.get_close_matches(word, names, n=1):
        return f"Did you mean {near[0]!r}?"
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return f"Choose from {', '.join(map(repr, names[:8]))}{more}."
