"""What every condition provides."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from dxnb.core.text import number
from dxnb.core.types import Array


@dataclasses.dataclass(frozen=True)
class Condition:
    """One kind of change. A value of 0 always stands for no change.

    Attributes:
        name: Its keyword in `Conditions`, and its key in a cause.
        unit: What its value is measured in, as an axis is labelled.
        describe: A value in words, such as "turned 6° clockwise".
        most: The highest value that makes sense.
        is_signed: Whether it goes both ways.
        width: How many numbers a value has.
        mildest: The value from which it grows stronger. JPEG's quality falls from 100.
        finest: The least difference between two values that it can tell.
    """

    name: str
    unit: str
    describe: Callable[[Any], str]
    most: float
    is_signed: bool = False
    width: int = 1
    mildest: float = 0
    finest: float = 0


class Stage(NamedTuple):
    """One pass over a batch, for one or more conditions.

    `change` takes the batch, then each condition's values for its rows, and may overwrite the batch. If `is_random`,
    it then takes a whole number for each row, which depends on that input alone and picks its pattern. A row's result
    must not depend on the other rows, down to the last bit.
    """

    change: Callable[..., Array]
    conditions: tuple[Condition, ...]
    is_random: bool = False


def for_each_row(values: Array, batch: Array) -> Array:
    """One value for each row, in the batch's dtype and shaped to broadcast over it."""
    return values.astype(batch.dtype).reshape(-1, *[1] * (batch.ndim - 1))


def size(value: float) -> str:
    return number(abs(value), 4)


def share(value: float) -> str:
    return f"{size(100 * value)}%"


def either_way(positive: str, negative: str, amount: Callable[[float], str] = size) -> Callable[[float], str]:
    """Words for a signed value, from two templates with a place for its amount."""
    return lambda value: (positive if value > 0 else negative).format(amount(value))
