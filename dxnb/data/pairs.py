"""Read clean inputs, their perturbed twins and their labels in step, a batch at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from dxnb.backends.base import ModelAdapter
from dxnb.core import nests
from dxnb.core.arguments import argument, naming
from dxnb.core.errors import Error
from dxnb.core.types import Model, Nest
from dxnb.data import batches, collecting, order
from dxnb.data.reader import BatchReader, Limit


class Consumer(Protocol):
    """What inputs are read for: a model behind its preprocessing."""

    @property
    def model(self) -> Model: ...

    @property
    def adapter(self) -> ModelAdapter: ...

    @property
    def preprocess(self) -> object: ...

    def tensors(self, piece: Nest) -> Nest: ...

    def check_filled(self, piece: Nest, first_row: int) -> None: ...


class Pair(NamedTuple):
    """In memory and in raw units."""

    first: int  # The place of its first input among all.
    x: Nest
    perturbed: Nest | None
    y: Any  # A dataset's own labels.

    @property
    def length(self) -> int:
        return batches.length_of(self.x)


class _Source:
    """A reader whose chunks are taken in pieces of any length."""

    def __init__(self, runner: Consumer, name: str, x: Any, limit: Limit | None, y: Any = None) -> None:
        self._runner, self._name = runner, name
        n_inputs = 1 if runner.preprocess else batches.n_inputs_of(runner.model)
        with naming(x=name):
            reader = BatchReader(
                x, y, limit, n_inputs=n_inputs, arrange=None if runner.preprocess else runner.adapter.arranged
            )
        self.is_stream, self.shuffles, self.y = reader.is_stream, order.shuffles(x), reader.y
        self._chunks = iter(reader)
        self.chunk: Nest = None
        self.labels: Any = None
        self.n_left = self._at = 0
        self._refill()

    def _refill(self) -> None:
        with naming(x=self._name):
            if not self.n_left and (item := next(self._chunks, None)):
                self.chunk, self.labels, self._at, self.n_left = item.x, item.y, 0, batches.length_of(item.x)

    def peek(self, count: int, first: int) -> tuple[Nest, Any]:
        as_column = self._runner.adapter.inputs() is None
        with naming(x=self._name):
            piece = batches.sliced(self.chunk, self._at, count)
            piece = nests.map_structure(lambda part: batches.in_memory(part, as_column=as_column), piece)
            self._runner.check_filled(piece, first)
        return piece, batches.sliced(self.labels, self._at, count) if self.has_labels else None

    @property
    def has_labels(self) -> bool:
        return collecting.has_rows(self.labels)

    def whole(self) -> Nest:
        """A dataset is read into memory. If its batches differ in shape, the first stands for all."""
        if not self.is_stream:
            return self.chunk
        self._chunks = iter(rest := list(self._chunks))
        chunks = [self.chunk, *(item.x for item in rest)]
        try:
            return nests.map_structure(batches.concatenated, *chunks)
        except (ValueError, TypeError):
            return self.chunk

    def take(self, count: int, first: int) -> tuple[Nest, Any]:
        taken = self.peek(count, first)
        self._at, self.n_left = self._at + count, self.n_left - count
        self._refill()
        return taken


class Pairs:
    """Clean inputs, with their perturbed twins if there are any. Read it once."""

    def __init__(
        self, runner: Consumer, x: Any, perturbed: Any = None, limit: Limit | None = None, y: Any = None
    ) -> None:
        self._clean = _Source(runner, "x", x, limit, y)
        self._twins = None if perturbed is None else _Source(runner, "perturbed", perturbed, limit)
        self.y = self._clean.y  # Of the inputs that will be read.
        self.count = None if self._clean.is_stream else self._clean.n_left
        self.has_labels = self._clean.has_labels
        if self._clean.labels is not None and getattr(self._clean.labels, "shape", None) == ():
            raise Error(f"{argument('x')} is a dataset of single inputs. Batch it with .batch(n).")
        # Where both have labels, those show whether they are in step.
        if self._twins and not (self.has_labels and self._twins.has_labels):
            for name, source in (("x", self._clean), ("perturbed", self._twins)):
                if source.shuffles:
                    raise Error(f"perturbed= is paired with x by place, and {name} shuffles. {order.UNSHUFFLED}")
        if self._twins and self.count and not self._twins.is_stream:
            _check_alike(self._clean.chunk, self._twins.chunk)

    def sample(self, count: int) -> Nest:
        return self._clean.peek(count, 0)[0]

    def seen_ahead(self, *, whole: bool) -> Nest:
        """Before reading: the first batch of a dataset, or all of it."""
        return self._clean.whole() if whole else self._clean.chunk

    def read(self, size: int) -> Iterator[Pair]:
        first, clean, twins = 0, self._clean, self._twins
        while count := min(size, clean.n_left, twins.n_left if twins else size):
            (x, y), perturbed = clean.take(count, first), None
            if twins:
                perturbed, their_y = twins.take(count, first)
                _check_alike(x, perturbed)
                if y is not None and their_y is not None and not _are_equal(y, their_y):
                    raise Error(
                        f"perturbed= has other labels than x from input {first:,} on, so the two are out of step. "
                        "A shuffled dataset comes in a new order at each reading: pass both unshuffled."
                    )
            yield Pair(first, x, perturbed, y)
            first += count
        if clean.n_left or (twins and twins.n_left):
            longer, shorter = ("x", "perturbed") if clean.n_left else ("perturbed", "x")
            raise Error(f"{shorter}= ends after {first:,} inputs, and {longer}= goes on. Pass a twin for each input.")


def _are_equal(y: Nest, other: Nest) -> bool:
    return all(map(np.array_equal, *(map(batches.as_array, nests.flatten(labels)) for labels in (y, other))))


def _check_alike(x: Nest, perturbed: Nest) -> None:
    def shapes(nest: Nest) -> Any:
        return nests.map_structure(lambda part: part is not None and str(tuple(part.shape)), nest)

    if nests.flatten(shapes(x)) != nests.flatten(shapes(perturbed)):
        raise Error(
            f"perturbed= has shape {shapes(perturbed)}, and x {shapes(x)}. Pass a perturbed twin for each input: "
            "for a suite, x=suite.seeds and perturbed=suite.inputs."
        )


def as_tensors(runner: Consumer, piece: Nest, name: str = "x") -> Nest:
    with naming(x=name):
        return runner.tensors(piece)
