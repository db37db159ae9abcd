"""Explain sentences, through their embedding. Any tokeniser will do: leaving a word out shows which tokens are its."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.conditions.text_words import Piece, words
from dxnb.core import checks, nests
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.encoding import Encoding
from dxnb.data.fields import code_points, sentences_of
from dxnb.excitable.explanation.cells import decoder_and_model
from dxnb.excitable.explanation.source import WORDS, Batch, Part
from dxnb.excitable.input_path import InputPath
from dxnb.model.runner import N_PROBED, ModelRunner

MOST_WORDS = 1000  # Of one input. Each is left out in turn.
_N_COMPARED = 8


class Words:
    """A `Source`. Tokens that belong to no word, such as padding, stay as they are on the baseline."""

    container, baseline = "array", "every word's embedding at 0"
    columns: list[str] | None = None

    def __init__(self, runner: ModelRunner, encoding: Encoding, rows: Array, baseline: Any) -> None:
        if baseline is not None and not (np.isscalar(baseline) and baseline in (0, "")):
            raise Error(
                f"baseline={checks.brief(baseline)} is not for text, whose baseline has no words. Leave it out."
            )
        self._sentences, self._length, self.count = sentences_of(rows), rows.shape[1], len(rows)
        self._words = list(map(words, self._sentences))
        if (most := max(map(len, self._words))) > MOST_WORDS:
            raise Error(f"x holds a text of {most:,} words, and up to {MOST_WORDS:,} can be explained. Cut it.")
        self._decoder, self.runner = decoder_and_model(runner, encoding, rows)
        self.sample, self._width, self.notes = self._decoder(rows[:N_PROBED]), most, list[str]()

    def batches(self, path: InputPath, size: int) -> Iterator[Batch]:
        """One sentence at a time, since each has variants of its own."""
        for sentence, found in zip(self._sentences, self._words, strict=True):
            alone = [_without(sentence, [word]) for word in found]
            alike = [_without(sentence, [it for it in found if it.text.lower() == word.text.lower()]) for word in found]
            variants = self._decoder(code_points([sentence, *alone, *alike], self._length))
            points = list(map(xp.to_numpy, path.point(variants)))
            shares = [
                _of_tokens(point[0], point[1 : 1 + len(found)])
                if point.ndim > 2
                else _of_bag(point[0], point[1 + len(found) :])
                for point in points
            ]
            end = [point[:1] for point in points]
            start = [np.where(own.any(0), 0, last).astype(last.dtype) for own, last in zip(shares, end, strict=True)]
            x = nests.map_structure(lambda part: xp.rows(part, 0, 1), variants)
            first, last = ([self.runner.backend.xp.asarray(part) for part in point] for point in (start, end))
            yield Batch(x, first, last, functools.partial(self._maps, shares, end))

    def parts(self) -> list[Part]:
        return [Part("x", WORDS, texts=[[word.text for word in found] for found in self._words])]

    def _maps(self, shares: list[Array], end: list[Array], gradients: list[Array]) -> list[Array]:
        maps = np.zeros((1, self._width))
        for own, last, gradient in zip(shares, end, gradients, strict=True):
            by_place = (last * gradient).reshape(last.shape[1], -1).sum(1)
            maps[0, : len(own)] += own.reshape(len(own), len(by_place)) @ by_place
        return [maps]


def _without(sentence: str, gone: list[Piece]) -> str:
    for word in reversed(gone):
        sentence = sentence[: word.start] + sentence[word.end :]
    return " ".join(sentence.split())


def _of_tokens(whole: Array, variants: Array) -> Array:
    """(words, tokens, 1): the share of each token that is each word's. `whole` is (tokens, features)."""
    ours, claims = [token.tobytes() for token in whole], np.zeros((len(variants), len(whole)))
    for word, variant in enumerate(variants):
        theirs = [token.tobytes() for token in variant]
        if theirs != ours:
            claims[word, _lost(ours, theirs, np.asarray(claims.any(0)))] = 1
    return _shared(claims).reshape(*claims.shape, *[1] * (whole.ndim - 1))


def _lost(ours: list[bytes], theirs: list[bytes], is_taken: Array) -> slice:
    """The tokens that are missing. In "very very" either could be, so the first free one is chosen."""
    (start, size), (from_end, size_from_end) = _gap(ours, theirs), _gap(ours[::-1], theirs[::-1])
    if size_from_end < size:  # The padding is in front.
        start, size = len(ours) - from_end - size_from_end, size_from_end
    while start and ours[start - 1] == ours[start + size - 1] and not is_taken[start - 1]:
        start -= 1
    while start + size < len(ours) and ours[start] == ours[start + size] and is_taken[start]:
        start += 1
    return slice(start, start + size)


def _gap(ours: list[bytes], theirs: list[bytes]) -> tuple[int, int]:
    """Where the two first differ, and the fewest of our tokens after which they go on alike.

    A neighbour's token may change with its space. The last place is not compared: a cut text has its end mark there.
    """
    start = next(at for at, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1])
    for size in range(1, len(ours) - start):
        rest = ours[start + size : -1 if start + size < len(ours) - 1 else None][:_N_COMPARED]
        if any(theirs[start + n_new :][: len(rest)] == rest for n_new in range(min(size, 2))):
            return start, size
    return start, len(ours) - start


def _of_bag(whole: Array, variants: Array) -> Array:
    """(words, features), for a model that counts words. Each variant lacks all copies of its word."""
    return _shared(np.abs(whole - variants))


def _shared(claims: Array) -> Array:
    totals = claims.sum(0)
    return np.asarray(claims / np.where(totals > 0, totals, 1))
