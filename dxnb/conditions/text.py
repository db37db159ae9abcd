"""Conditions for text. A cause lists each kind's edits as `(start, old, new)`, counted in the seed's characters."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dxnb.conditions.text_edits import KINDS, Edit, edits_of, spliced
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array
from dxnb.data.fields import holds_text, sentences_in

DEFAULTS = {"typo": 1, "case": 1, "punctuation": 1}  # Dropping or swapping a word can change what a sentence means.
_NOUNS = {
    "typo": "typo",
    "case": "case change",
    "punctuation": "punctuation change",
    "drop": "dropped word",
    "swap": "word swap",
}


def cause_of(edits: Iterable[Edit]) -> dict[str, Any]:
    by_kind = collections.defaultdict(list)
    for edit in sorted(edits):
        by_kind[edit.kind].append(edit[:3])
    return {kind: tuple(by_kind[kind]) for kind in KINDS if kind in by_kind}


def is_text(x: Any) -> bool:
    """Is it a sentence, or a batch of them?"""
    if isinstance(x, list | tuple):
        return bool(x) and isinstance(x[0], str | bytes | list) and holds_text(np.array(x[:1], object))
    kind = getattr(getattr(x, "dtype", None), "kind", "f")
    return isinstance(x, str) or (kind in "OSUT" and (not x.size or holds_text(x)))


def applied(x: Any, cause: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Any:
    """A string for a string, and otherwise an array of the shape of `x`."""
    sentences = sentences_in(np.array(x, object))
    causes = [cause] * len(sentences) if isinstance(cause, Mapping) else cause
    if len(causes) != len(sentences):
        raise Error(f"cause= holds {len(causes):,} causes for {len(sentences):,} inputs. Pass one, or one for each.")
    changed = list(map(apply_edits, sentences, causes))
    return changed[0] if isinstance(x, str) else np.array(changed, object).reshape(np.shape(x))


def apply_edits(sentence: str, cause: Mapping[str, Any]) -> str:
    edits = sorted(_edits_in(cause))
    for edit in edits:
        if not sentence.startswith(edit.old, edit.start):
            raise Error(
                f"cause= changes {edit.old!r} at character {edit.start:,}, which {checks.brief(sentence)} does not "
                "have there. Pass the seed that the cause was found for."
            )
    if any(itertools.starmap(Edit.clashes, itertools.pairwise(edits))):
        raise Error(f"cause={checks.brief(cause)} holds edits that overlap. Leave one of them out.")
    return spliced(sentence, edits)


def describe_edits(cause: Mapping[str, Any]) -> str:
    """Such as "2 typos and 1 dropped word"."""
    counts = collections.Counter(edit.kind for edit in _edits_in(cause))
    *others, last = [plural(count, _NOUNS[kind]) for kind, count in counts.items()] or ["unchanged"]
    return f"{', '.join(others)} and {last}" if others else last


def random_edits(
    sentences: Iterable[str], budgets: Mapping[str, int], generator: np.random.Generator
) -> tuple[Array, list[dict[str, Any]]]:
    """Each sentence with so many edits of each kind, or as many as it has room for; and their causes.

    From the same generator, a larger budget of one kind adds to the edits of a smaller one.
    """
    changed, causes = [], []
    for sentence in sentences:
        chosen: list[Edit] = []
        for kind, budget in budgets.items():
            edits = edits_of(sentence, [kind])
            most = len(chosen) + budget
            for at in generator.permutation(len(edits)).tolist():
                if len(chosen) == most:
                    break
                if not any(map(edits[at].clashes, chosen)):
                    chosen.append(edits[at])
        changed.append(spliced(sentence, chosen))
        causes.append(cause_of(chosen))
    return np.array(changed, object), causes


def _edits_in(cause: Mapping[str, Any]) -> list[Edit]:
    for kind, splices in cause.items():
        if kind not in KINDS or not isinstance(splices, Sequence) or not all(map(_is_splice, splices)):
            raise Error(
                f"cause={checks.brief(cause)} is no cause for text. Pass one from suite.causes, or the place, old text "
                "and new text of each edit: {'typo': [(4, 'ea', 'ae')]}, say."
            )
    return [Edit(start, old, new, kind, 0) for kind, splices in cause.items() for start, old, new in splices]


def _is_splice(splice: object) -> bool:
    return isinstance(splice, list | tuple) and list(map(type, splice)) == [int, str, str] and splice[0] >= 0
