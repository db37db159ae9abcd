"""Explain a table that holds words, or that a `preprocess` in Python reads."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import number
from dxnb.core.types import Array, Nest
from dxnb.data.encoding import Encoding
from dxnb.excitable.explanation.integral import by_row
from dxnb.excitable.explanation.source import CELLS, N_SHOWN, Batch, Part
from dxnb.excitable.input_path import InputPath, Point
from dxnb.model.runner import N_PROBED, ModelRunner


class Cells:
    """A `Source`. The path runs between the model's own inputs, and a column gets what moves when it alone is set back.

    That is exact wherever the columns are scaled, encoded or mixed linearly.
    """

    container = "array"

    def __init__(self, runner: ModelRunner, encoding: Encoding, rows: Array, baseline: Any) -> None:
        self._rows, self.count, self.columns = rows, len(rows), encoding.column_names
        self._encoding, self._start, self.baseline = _baseline(encoding, rows, baseline)
        self._decoder, self.runner = decoder_and_model(runner, self._encoding, rows)
        self.sample = self._decoder(rows[:N_PROBED])
        self.notes = [] if baseline is not None or len(rows) > N_PROBED else ["Pass baseline=, a usual row of yours."]

    def batches(self, path: InputPath, size: int) -> Iterator[Batch]:
        starts = np.broadcast_to(self._start, self._rows.shape)
        for first in range(0, len(self._rows), size):
            rows, own = self._rows[first : first + size], starts[first : first + size].copy()
            end = path.point(x := self._decoder(rows))
            yield Batch(x, path.point(self._decoder(own)), end, functools.partial(self._maps, path, rows, own, end))

    def parts(self) -> list[Part]:
        fields = self._encoding.by_column
        texts = [
            [field.shown(cell) or number(cell, 4) for field, cell in zip(fields, row, strict=True)]
            for row in self._rows[:N_SHOWN]
        ]
        return [Part("x", CELLS, texts=texts)]

    def _maps(self, path: InputPath, rows: Array, starts: Array, end: Point, gradients: list[Array]) -> list[Array]:
        maps = np.zeros(rows.shape)
        for column in np.flatnonzero((rows != starts).any(0)):
            without = path.point(self._decoder(np.where(np.arange(rows.shape[1]) == column, starts, rows)))
            for gradient, last, other in zip(gradients, end, without, strict=True):
                maps[:, column] += by_row(gradient * xp.to_numpy(last - other))
        return [maps]


def decoder_and_model(runner: ModelRunner, encoding: Encoding, rows: Array) -> tuple[Any, ModelRunner]:
    """A function from encoded rows to the model's own inputs, and the runner that takes those."""
    reading, bare = runner.reading(encoding, rows[:N_PROBED]), dataclasses.replace(runner, preprocess=None, _trials={})

    def decoder(some: Array) -> Nest:
        return bare.tensors(bare.adapter.arranged(reading.prepared(runner.backend.xp.asarray(some))))

    return decoder, bare


def _baseline(encoding: Encoding, rows: Array, given: Any) -> tuple[Encoding, Array, str]:
    """An encoding that knows its categories too, its rows, and what it is."""
    if given is None or np.ndim(given) == 0:
        commonest = [np.bincount(np.nan_to_num(it).astype(int)).argmax() for it in rows[:, encoding.is_coded].T]
        row = np.full(rows.shape[1], 0 if given is None else checks.number("baseline", given), rows.dtype)
        is_usual = given is None and encoding.is_coded.any()
        if is_usual:
            row = np.nan_to_num(np.ma.median(np.ma.masked_invalid(rows), 0).filled(0))  # type: ignore[no-untyped-call]
        numbers = "the median of x" if is_usual else f"every number at {number(row[0])}"
        row[encoding.is_coded] = commonest
        return encoding, row, numbers + (", with its commonest categories" if commonest else "")
    table = given.to_frame().T.infer_objects() if hasattr(given, "to_frame") else given
    if (own := Encoding.of(table, as_table=True)) is None and encoding.is_numeric:
        joined, start = encoding, np.atleast_2d(checks.amounts("baseline", table))
    elif own and (both := encoding.joined(own)):
        joined, start = both, both.encoded(table)
    else:
        joined, start = encoding, np.empty((0, 0))
    if start.shape not in ((1, rows.shape[1]), rows.shape):
        raise Error(
            f"baseline={checks.brief(given)} is no row of this table. Pass one with its columns: x.iloc[[0]], say."
        )
    return joined, start, "the given row"
