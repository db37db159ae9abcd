"""A sentence, with its edits marked inside it."""

import difflib
from typing import NamedTuple

from dxnb.conditions.text_words import words
from dxnb.core.text import printable
from dxnb.core.types import Array
from dxnb.data.fields import sentences_of

KEY = "Each edit stands inside its sentence, as [before → after]."
LONG, SHORT = 400, 40  # Characters that are kept on either side of an edit: for one input, and in a list.


class Run(NamedTuple):
    """Some of a sentence, as it was and as it is."""

    old: str
    new: str

    @property
    def is_edit(self) -> bool:
        return self.old != self.new

    def shown(self) -> str:
        return printable(f"[{self.old or '∅'} → {self.new or '∅'}]" if self.is_edit else self.new)


def text_of(x: Array | str) -> str:
    """A search holds a sentence as its code points."""
    return x if isinstance(x, str) else sentences_of(x[None])[0]


def compared(before: Array | str, after: Array | str, around: int = LONG) -> list[Run]:
    """Word by word. Text that is farther than `around` from any edit gives way to an ellipsis."""
    old, new = _tokens(text_of(before)), _tokens(text_of(after))
    runs: list[Run] = []
    for _, start, stop, new_start, new_stop in difflib.SequenceMatcher(str.isspace, old, new, False).get_opcodes():
        run = Run("".join(old[start:stop]), "".join(new[new_start:new_stop]))
        if len(runs) > 1 and run.is_edit and _is_moved(runs[-2], run):  # A swap comes as a loss here and a gain there.
            run = Run(*map("".join, zip(*runs[-2:], run, strict=True)))
            del runs[-2:]
        runs.append(run)
    return [run if run.is_edit else _cut(run.new, around, at > 0, at < len(runs) - 1) for at, run in enumerate(runs)]


def marked(before: Array | str, after: Array | str, around: int = SHORT) -> str:
    """As plain text."""
    return "".join(run.shown() for run in compared(before, after, around))


def _tokens(sentence: str) -> list[str]:
    """Its words, and each character between them."""
    tokens, done = [], 0
    for word in words(sentence):
        tokens += [*sentence[done : word.start], word.text]
        done = word.end
    return [*tokens, *sentence[done:]]


def _is_moved(first: Run, second: Run) -> bool:
    lost, gained = (first.old + second.old).split(), (first.new + second.new).split()
    return bool(lost) and sorted(lost) == sorted(gained)


def _cut(text: str, around: int, follows_edit: bool, precedes_edit: bool) -> Run:
    is_whole = not (follows_edit or precedes_edit)
    head, tail = 2 * around if is_whole else around * follows_edit, around * precedes_edit
    if len(text) > head + tail + 1:
        text = f"{text[:head]}…{text[len(text) - tail :]}"
    return Run(text, text)
