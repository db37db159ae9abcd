"""Split a sentence into words, and a word into the characters that a reader sees."""

import unicodedata
from typing import NamedTuple

APOSTROPHES = "'\u2019"
_JOINER = "\u200d"


class Piece(NamedTuple):
    """Some of a sentence, and where it starts there."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def characters(text: str, start: int = 0) -> list[Piece]:
    """An accent, a vowel sign or a joiner stays with its letter, so that no edit parts them."""
    found: list[Piece] = []
    for at, char in enumerate(text, start):
        if found and (unicodedata.category(char)[0] == "M" or _JOINER in (char, found[-1].text[-1])):
            found[-1] = Piece(found[-1].start, found[-1].text + char)
        else:
            found.append(Piece(at, char))
    return found


def words(sentence: str) -> list[Piece]:
    """Runs of letters and digits. Chinese and Japanese have no spaces, so there each character is a word."""
    found: list[Piece] = []
    for char in characters(sentence):
        first = char.text[0]
        touches = bool(found) and found[-1].end == char.start and not (_is_alone(first) or _is_alone(found[-1].text[0]))
        is_inner = first in APOSTROPHES and sentence[char.end : char.end + 1].isalpha()
        if touches and (first.isalnum() or is_inner):
            found[-1] = Piece(found[-1].start, found[-1].text + char.text)
        elif first.isalnum():
            found.append(char)
    return found


def _is_alone(char: str) -> bool:
    return char >= "\u3040" and unicodedata.name(char, "").startswith(("CJK", "HIRAGANA", "KATAKANA"))
