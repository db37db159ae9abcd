"""Saved results on the command line."""

from typing import TypeVar

from dxnb import registry
from dxnb.core.errors import Error

T = TypeVar("T")


def loaded(file: str, kind: type[T]) -> T:
    if not isinstance(result := registry.load(file), kind):
        raise Error(f"{file!r} holds a {type(result).__name__}, where a {kind.__name__} is needed. Pass another file.")
    return result
