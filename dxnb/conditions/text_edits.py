"""Every single edit that a sentence allows: typos, case, punctuation, and dropped and swapped words."""

import bisect
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from dxnb.conditions.text_words import APOSTROPHES, Piece, characters, words

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))  # Each row lies half a key to the right.
_KEYS_AROUND = {
    key: [
        _KEYBOARD[row + down][at + right]
        for down, right in _NEIGHBOURS
        if 0 <= row + down < len(_KEYBOARD) and 0 <= at + right < len(_KEYBOARD[row + down])
    ]
    for row, keys in enumerate(_KEYBOARD)
    for at, key in enumerate(keys)
}
_STOPS, _WIDE_STOPS = ",.!?", "\uff0c\u3002\uff01\uff1f"
_MISTAKEN_FOR = {mark: alike for alike in (_STOPS, APOSTROPHES, _WIDE_STOPS) for mark in alike}

Splice: TypeAlias = tuple[int, str, str]  # Where it starts, the text that was there, and the text that takes its place.


class Edit(NamedTuple):
    """One change to a sentence. `word` is the place of the word that it is in, or comes after."""

    start: int
    old: str
    new: str
    kind: str
    word: int

    def clashes(self, other: "Edit") -> bool:
        """Do they overlap? Then their order would matter."""
        is_apart = self.start + len(self.old) <= other.start or other.start + len(other.old) <= self.start
        return self.start == other.start or not is_apart


def _typos(sentence: str, found: list[Piece]) -> Iterator[Splice]:
    """A letter is left out, doubled, swapped with the next, struck on a neighbouring key, or loses its accent."""
    for word in found:
        chars = characters(word.text, word.start)
        pairs = list(itertools.zip_longest(chars, chars[1:]))
        for char, following in pairs[1:] + pairs[:1]:  # Of equally harmful typos, one inside the word is reported.
            if not char.text[0].isalpha():
                continue  # A changed digit is another fact, and no slip.
            if following is None or following.text != char.text:  # Else the next one gives the same sentences.
                if len(chars) > 1:
                    yield char.start, char.text, ""
                yield char.start, char.text, char.text * 2
                if following and following.text[0].isalpha():
                    yield char.start, char.text + following.text, following.text + char.text
            for key in _KEYS_AROUND.get(char.text.lower(), ()):
                yield char.start, char.text, key.upper() if char.text.isupper() else key
            base, *marks = list(unicodedata.normalize("NFD", char.text))
            if marks and all("\u0300" <= mark <= "\u036f" for mark in marks):
                yield char.start, char.text, base


def _cases(sentence: str, found: list[Piece]) -> Iterator[Splice]:
    for start, word in found:
        for other in dict.fromkeys((word.lower(), word.capitalize(), word.upper())):
            if other != word:
                yield start, word, other


def _punctuation(sentence: str, found: list[Piece]) -> Iterator[Splice]:
    """A mark is left out or mistaken for another, a comma strays in after a word, or a stop ends the sentence."""
    for char in characters(sentence):
        is_in_number = sentence[: char.start][-1:].isdigit() and sentence[char.end : char.end + 1].isdigit()
        if unicodedata.category(char.text[0])[0] == "P" and not is_in_number:
            for other in ("", *_MISTAKEN_FOR.get(char.text, "")):
                if other != char.text:
                    yield char.start, char.text, other
    for word in found:
        if word is found[-1] and not sentence[word.end :].strip():
            yield from ((word.end, "", mark) for mark in _STOPS)
        elif sentence[word.end : word.end + 1].isspace():
            yield word.end, "", ","


def _drops(sentence: str, found: list[Piece]) -> Iterator[Splice]:
    """One space goes with the word. The only word of a sentence stays."""
    for word in found if len(found) > 1 else ():
        before, after = sentence[: word.start][-1:], sentence[word.end : word.end + 1]
        if after == " " and not before.isalnum() and before != "-":
            yield word.start, word.text + after, ""
        elif before == " ":
            yield word.start - 1, before + word.text, ""
        else:
            yield word.start, word.text, ""


def _swaps(sentence: str, found: list[Piece]) -> Iterator[Splice]:
    for first, second in itertools.pairwise(found):
        between = sentence[first.end : second.start]
        if not between.strip() and first.text != second.text:
            yield first.start, sentence[first.start : second.end], second.text + between + first.text


KINDS: dict[str, Callable[[str, list[Piece]], Iterator[Splice]]] = {
    "typo": _typos,
    "case": _cases,
    "punctuation": _punctuation,
    "drop": _drops,
    "swap": _swaps,
}


def edits_of(sentence: str, kinds: Iterable[str]) -> list[Edit]:
    found = words(sentence)
    starts = [word.start for word in found]
    return [
        Edit(start, old, new, kind, max(0, bisect.bisect(starts, start + (old[:1] == " ")) - 1))
        for kind in kinds
        for start, old, new in KINDS[kind](sentence, found)
    ]


def spliced(sentence: str, splices: Iterable[Splice | Edit]) -> str:
    """They count from the sentence as it was, and do not overlap."""
    for start, old, new, *_ in sorted(splices, reverse=True):
        sentence = sentence[:start] + new + sentence[start + len(old) :]
    return sentence
