"""What each kind of input gives to `explain`, and what is kept of it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from dxnb.core.types import Array, Nest
from dxnb.excitable.input_path import InputPath, Point
from dxnb.model.runner import ModelRunner

N_SHOWN = 16
VALUES, CELLS, WORDS = FORMS = "values", "cells", "words"


class Batch(NamedTuple):
    """Some inputs as the model takes them, and the two ends of their path."""

    x: Nest
    start: Point
    end: Point
    maps: Callable[[list[Array]], list[Array]]  # From the mean gradients: the attributions for each Part.


class Part(NamedTuple):
    """One array of the user's inputs, as it is drawn."""

    name: str
    form: str
    shown: Array | None = None  # For VALUES: the first few inputs.
    texts: list[list[str]] | None = None  # The words of each input, or the cells of the first few.


class Source(Protocol):
    """The user's inputs, read once."""

    runner: ModelRunner  # It takes `sample`, and each Batch's `x`.
    sample: Nest
    container: str  # Of the maps: "array", "list" or "dict".
    baseline: str  # In words.
    columns: list[str] | None
    notes: list[str]

    @property
    def count(self) -> int | None: ...

    def batches(self, path: InputPath, size: int) -> Iterator[Batch]: ...

    def parts(self) -> list[Part]:
        """Of what has been read."""
