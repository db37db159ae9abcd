"""What dxnb raises and warns with."""

import contextlib
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from dxnb.core.arguments import option

_LIBRARIES = ("dxnb", "keras", "tensorflow", "contextlib", "IPython")


class Error(Exception):
    """Bad input. Its message names the argument, the value and the fix."""

    __module__ = "dxnb"


class UnknownKey(Error, KeyError):
    """Also a KeyError, so that `in` and `.get` work on dxnb's mappings."""

    __str__ = Exception.__str__


class Warning(UserWarning):
    """The work went on, but its result may not mean what you expect."""

    __module__ = "dxnb"


class Interrupted(KeyboardInterrupt):
    """An interrupt. `partial` is the result so far, marked incomplete, or None if no input was measured."""

    __module__ = "dxnb"

    def __init__(self, partial: Any, done: str | None = None) -> None:
        done = done or f"{0 if partial is None else partial.n_inputs:,} inputs"
        super().__init__(f"stopped after {done}; this exception's .partial holds the result so far")
        self.partial = partial


class ModelError(Exception):
    """A compiled function failed in its framework. The caller knows which argument to blame, and raises an Error."""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep inside dxnb or Keras the cause was noticed."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Warning, stacklevel=level)


def summarize_error(error: BaseException) -> str:
    """One line of another library's error. Keras sets the cause in bold, TensorFlow above the failed node."""
    text = re.sub(r"\{\{function_node \S+\}\}|\[Op:\w+\] name: $", "", str(error))
    causes = re.findall(r"\x1b\[1m([^\x1b]*)\x1b\[0m", text) or re.findall(r"(.+)\n\s*\[\[\{\{node", text)
    line = (
        " ".join((causes[-1] if causes else text).rpartition("Exception encountered: ")[2].split())
        or type(error).__name__
    )
    return line.rstrip(".") if len(line) <= 300 else line[:300] + "…"


@contextlib.contextmanager
def wrap_user_error(name: str, fix: str) -> Iterator[None]:
    """Around a call of the user's own function, passed as the argument `name`."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise Error(f"{name} failed: {type(error).__name__}: {summarize_error(error)}. {fix}") from error


class OutOfMemory(Error):
    """The device could not hold a batch. Whoever can, tries again with a smaller one."""

    def __init__(self, n_rows: int | None = None) -> None:
        super().__init__(f"{option('batch_size', n_rows or '')} ran out of memory. Pass a smaller one.")
