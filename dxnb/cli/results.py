"""Saved results on the command line."""

from typing import TypeVar

from dxnb import loading
from dxnb.errors import Error

T = TypeVar("T")


def any_result(file: str) -> loading.Result:
    try:
        return loading.load(file)
    except Error as error:
        raise Error(str(error).removeprefix("path=")) from None


def loaded(file: str, kind: type[T]) -> T:
    if not isinstance(result := any_result(file), kind):
        raise Error(f"{file!r} holds a {type(result).__name__}, where a {kind.__name__} is needed. Pass another file.")
    return result
