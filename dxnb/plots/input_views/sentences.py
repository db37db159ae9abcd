"""A sentence, with its edits marked inside it."""

import difflib
from typing import NamedTuple

from dxnb.conditions.text_words import Piece, characters, words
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
    before, after = text_of(before), text_of(after)
    old, new = _tokens(before), _tokens(after)
    runs: list[Run] = []
    done = 0
    for lost, gained in _differences([it.text for it in old], [it.text for it in new]):
        was = before[old[lost][0].start : old[lost][-1].end] if old[lost] else ""
        end = new[gained.stop - 1].end if gained.stop else 0
        start = new[gained][0].start if new[gained] else end
        # A word that is gone keeps the space that went with it.
        lead = " " if not new[gained] and before[: old[lost][0].start][-1:].isspace() else ""
        runs += [_cut(after[done:start] + lead, around, bool(runs), True), Run(was, after[start:end])]
        done = end
    return [run for run in (*runs, _cut(after[done:], around, bool(runs), False)) if any(run)] or [Run("", "")]


def marked(before: Array | str, after: Array | str, around: int = SHORT) -> str:
    """As plain text."""
    return "".join(run.shown() for run in compared(before, after, around))


def _tokens(sentence: str) -> list[Piece]:
    """Its words, and each character between them that is no space."""
    found = words(sentence)
    gaps = zip([0, *(word.end for word in found)], [*(word.start for word in found), len(sentence)], strict=True)
    marks = [char for start, end in gaps for char in characters(sentence[start:end], start) if char.text.strip()]
    return sorted(found + marks)


def _differences(old: list[str], new: list[str]) -> list[tuple[slice, slice]]:
    found: list[tuple[slice, slice]] = []
    for tag, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            continue
        both = (slice(found[-1][0].start, stop), slice(found[-1][1].start, new_stop)) if found else None
        if both and sorted(old[both[0]]) == sorted(new[both[1]]):  # A swap comes as a gain here and a loss there.
            found[-1] = both
        else:
            found.append((slice(start, stop), slice(new_start, new_stop)))
    return found


def _cut(text: str, around: int, follows_edit: bool, precedes_edit: bool) -> Run:
    is_whole = not (follows_edit or precedes_edit)
    head, tail = 2 * around if is_whole else around * follows_edit, around * precedes_edit
    if len(text) > head + tail + 1:
        text = f"{text[:head]}…{text[len(text) - tail :]}"
    return Run(text, text)
