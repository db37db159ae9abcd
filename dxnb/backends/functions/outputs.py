"""Read what a function returns as arrays of numbers, with a row for each input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array

Heads = dict[str | int, Array]
_SUM_SLACK, _MOST_SLACK = 1e-3, 0.25
_QUANTUM = 1 / 256  # Of a softmax in 8 bits.


def heads_of(returned: Any, length: int, name: str) -> Heads:
    """By name, or else by position. Of classes beside their scores, as ONNX's classifiers give, only the scores."""
    if isinstance(returned, Mapping):
        parts = dict(returned)
    elif isinstance(returned, list | tuple) and _holds_outputs(returned, length):
        parts = dict(enumerate(returned))
    else:
        parts = {0: returned}
    heads = {key: _array(part) for key, part in parts.items()}
    heads = {key: part for key, part in heads.items() if part.dtype.kind == "f"} or heads
    if not heads or any(part.dtype.kind not in "biuf" or part.shape[:1] != (length,) for part in heads.values()):
        raise Error(
            f"model {name!r} returned {checks.brief(returned)} for a batch of {length:,}. Return numbers with a row "
            "for each input, such as the probability of each class."
        )
    return heads


def _holds_outputs(returned: list[Any] | tuple[Any, ...], length: int) -> bool:
    """As opposed to rows. `session.run` gives a list of outputs, also where there is one."""
    if not all(hasattr(part, "__len__") and len(part) == length for part in returned):
        return False
    return len(returned) != length or isinstance(returned, tuple) or any(np.ndim(part) > 1 for part in returned)


def _array(part: Any) -> Array:
    if isinstance(part, list) and part and all(isinstance(row, Mapping) for row in part):  # ONNX's ZipMap.
        part = [list(row.values()) for row in part]
    try:
        return np.array(
            xp.to_numpy(part) if is_tensor(part) else part
        )  # A copy, since a runtime may use its buffer again.
    except (TypeError, ValueError, RuntimeError):
        return np.array(None)


def are_shares(values: Array) -> bool:
    """Does each row add up to 1, but for rounding? An 8-bit softmax may be off by half a step for each class."""
    rows = values.reshape(len(values), -1)
    rows = rows[np.isfinite(rows).all(1)]
    if rows.shape[1] < 2 or not len(rows) or rows.min() < 0:
        return False
    is_quantised = np.allclose(rows / _QUANTUM, np.round(rows / _QUANTUM), rtol=0, atol=1e-3)
    slack = min(_MOST_SLACK, (rows.shape[1] / 2 + 1) * _QUANTUM) if is_quantised else _SUM_SLACK
    return bool(np.allclose(rows.sum(1), 1, rtol=0, atol=slack))
