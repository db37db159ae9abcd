"""A short vector for each input, such that an input and a slightly changed copy of it lie close together."""

import numpy as np

from dxnb.audit.parts import Part
from dxnb.core.types import Array

_WIDTH, _SIDE = 256, 16
_MISSING = -8.0  # Where an empty cell lies, on the scale of its column.


class Sketcher:
    """The first inputs set the scale of a table's columns."""

    def __init__(self, first: list[Part]) -> None:
        self._scales = {at: _scale(part.values) for at, part in enumerate(first) if part.kind == "table"}

    def __call__(self, parts: list[Part]) -> Array:
        """(inputs, 256 at most), as float32."""
        return _folded(np.hstack([self._of_part(at, part) for at, part in enumerate(parts)], dtype=np.float32))

    def _of_part(self, at: int, part: Part) -> Array:
        if part.kind == "text":
            return _letter_triples(part.values)
        if part.kind == "table":
            middle, spread = self._scales[at]
            scaled = np.nan_to_num(np.arcsinh((part.values - middle) / spread), nan=_MISSING, posinf=99, neginf=-99)
            return np.asarray(scaled / np.sqrt(len(middle)))
        values = np.nan_to_num(part.values, posinf=0, neginf=0)
        if part.kind == "sound":  # The whole clip's spectrum ignores a delay, and its fine detail tells takes apart.
            return _unit(np.sqrt(np.abs(np.fft.rfft(values.mean(2)))))
        small = _shrunk(_shrunk(values, 1), 2).reshape(len(values), -1)
        return _unit(small - small.mean(1, keepdims=True))


def _scale(table: Array) -> tuple[Array, Array]:
    """Each column's median, and the usual distance from it of the cells that differ."""
    middles, spreads = [], []
    for column in table.T:
        known = column[np.isfinite(column)]
        middles.append(np.median(known) if len(known) else 0)
        apart = np.abs(known[known != middles[-1]] - middles[-1])
        spreads.append(np.median(apart) if len(apart) else 1)
    return np.array(middles), np.array(spreads)


def _letter_triples(texts: Array) -> Array:
    from sklearn.feature_extraction.text import HashingVectorizer

    counter = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=_WIDTH)
    return np.asarray(counter.transform([it.encode(errors="replace") for it in texts]).toarray())


def _shrunk(pictures: Array, axis: int) -> Array:
    """By the means of blocks."""
    size = pictures.shape[axis]
    blocks = np.arange(size) * min(_SIDE, size) // size
    weights = (blocks == np.arange(blocks[-1] + 1)[:, None]).astype(np.float32)
    return np.moveaxis(np.tensordot(pictures, weights / weights.sum(1, keepdims=True), (axis, 1)), -1, axis)


def _unit(rows: Array) -> Array:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths, lengths, 1))


def _folded(rows: Array) -> Array:
    """Columns are added up with random signs, which keeps distances to within a few percent."""
    if rows.shape[1] <= _WIDTH:
        return rows
    signed = rows * np.random.default_rng(0).choice(np.array([-1, 1], np.float32), rows.shape[1])
    return np.asarray(np.pad(signed, [(0, 0), (0, -rows.shape[1] % _WIDTH)]).reshape(len(rows), -1, _WIDTH).sum(1))
