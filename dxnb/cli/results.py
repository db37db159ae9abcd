"""Saved results on the command line."""

from typing import TypeVar

from dxnb import registry
from dxnb.core.errors import Error

T = TypeVar("T")


def any_result(file: str) -> registry.Result:
    try:
        return registry.load(file)
    except Error as error:
        raise Error(str(error).removeprefix("path=")) from None


def loaded(file: str, kind: type[T]) -> T:
    if not isinstance(result := any_result(file), kind):
        raise Error(f"{file!r} holds a {type(result).__name__}, where a {kind.__name__} is needed. Pass another file.")
    return result
