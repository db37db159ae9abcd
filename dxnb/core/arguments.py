"""How a message names the user's arguments. The caller says so beforehand, so no message is edited once it is made."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

# From an argument's name and its value in Python's notation. None leaves both as in Python.
Spelling: TypeAlias = Callable[[str, str], str | None]

_names: contextvars.ContextVar[Mapping[str, str] | None] = contextvars.ContextVar("names", default=None)
_spellings: list[Spelling] = []  # For the whole process, since files are also read in other threads.


def argument(name: str) -> str:
    """What the user's call knows this argument as: "x" may be "x_train"."""
    return (_names.get() or {}).get(name, name)


def option(name: str, value: object = "") -> str:
    """An argument with its value, if any: `scale=(0, 1)`, or on the command line `--scale 0 1`."""
    spelled = _spellings[-1](name, str(value)) if _spellings else None
    return f"{argument(name)}={value}" if spelled is None else spelled


def either(in_python: str, on_command_line: str) -> str:
    """For advice that differs by more than an option's spelling."""
    return on_command_line if _spellings else in_python


@contextlib.contextmanager
def naming(**names: str) -> Iterator[None]:
    """Around shared code that knows the user's arguments by other names."""
    token = _names.set({**(_names.get() or {}), **{shared: argument(own) for shared, own in names.items()}})
    try:
        yield
    finally:
        _names.reset(token)


@contextlib.contextmanager
def on_command_line(spelling: Spelling) -> Iterator[None]:
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
