"""Search a sentence's edits, one more at each step, from the words that matter most."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from dxnb.conditions import text
from dxnb.conditions.conditions import Conditions
from dxnb.conditions.text_edits import Edit, edits_of, spliced
from dxnb.conditions.text_words import words
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.fields import code_points, sentences_of
from dxnb.data.space import Space
from dxnb.generate.cause_rule import CauseRule, Move
from dxnb.generate.constraints import Constraint
from dxnb.generate.trial import Trial

_NONE = -1
_MOST_EDITS = 256
# A seed's edits are tried in lots, until one fails. The first edit gets far more tries: all that a sentence allows.
_FIRST_LOTS, _LATER_LOTS = (0, 16, 64, 256, 1024, 4096), (0, 16, 64, 256)
_N_KEPT = 512  # Sentences whose edits are remembered.


@dataclasses.dataclass(frozen=True)
class TextConditions(Constraint):
    """`Conditions` for text, with their defaults filled in."""

    conditions: Conditions
    _name: ClassVar[str] = "Conditions"

    @classmethod
    def of(cls, conditions: Conditions) -> Self:
        conditions = conditions if conditions._limits else Conditions(**text.DEFAULTS)
        if not conditions._is_text:
            raise Error(
                f"{option('constraint', conditions)} is not for text. Pass typo=, case=, punctuation=, drop= or swap=."
            )
        if not any(conditions._limits.values()):
            raise Error(f"{conditions!r} allows no edit. Pass a larger number, or Conditions() for mild defaults.")
        return cls(conditions)

    def _to_json(self) -> dict[str, Any]:
        return self.conditions._to_json()

    def __repr__(self) -> str:
        return repr(self.conditions)


class SentenceRule(CauseRule):
    """A cause holds places in the list of its seed's edits, and then -1."""

    def __init__(self, space: Space, constraint: TextConditions) -> None:
        super().__init__(space, constraint)
        self.budgets = {kind: budget for kind, budget in constraint.conditions._limits.items() if budget}
        self._edits_of = functools.lru_cache(_N_KEPT)(functools.partial(edits_of, kinds=tuple(self.budgets)))

    def no_cause(self, seeds: Array) -> Array:
        return np.full((len(seeds), min(sum(self.budgets.values()), _MOST_EDITS)), _NONE)

    def inputs(self, seeds: Array, causes: Array) -> Array:
        pairs = zip(sentences_of(seeds), causes.tolist(), strict=True)
        return self._coded([spliced(sentence, self._chosen(sentence, cause)) for sentence, cause in pairs])

    def described(self, seed: Array, cause: Array) -> dict[str, Any]:
        return text.cause_of(self._chosen(sentences_of(seed[None])[0], cause.tolist()))

    def stepped(self, trial: Trial, causes: Array, memory: dict[str, Array]) -> Move:
        sentences, n_made = sentences_of(trial.seeds), (causes != _NONE).sum(1)
        made = list(map(self._chosen, sentences, causes.tolist()))
        queues = list(map(self._in_order, sentences, made, self._word_weights(trial, sentences, made)))
        best, fails, nearness = causes.copy(), np.zeros(len(causes), bool), np.full(len(causes), -np.inf)
        for start, stop in itertools.pairwise(_FIRST_LOTS):
            is_open = ~fails & ((n_made == 0) | (stop in _LATER_LOTS)) & (n_made < causes.shape[1])
            lots = [queue[start:stop] if goes_on else queue[:0] for queue, goes_on in zip(queues, is_open, strict=True)]
            owners = np.repeat(np.arange(len(causes)), list(map(len, lots)))
            tried = causes[owners]
            tried[np.arange(len(owners)), n_made[owners]] = np.concatenate(lots)
            seen = trial.of_causes(tried, owners)
            top = trial.best_of(owners, seen.fails, seen.nearness)
            for row in np.flatnonzero(top >= 0).tolist():
                if seen.fails[at := top[row]] or seen.nearness[at] > nearness[row]:
                    best[row], fails[row], nearness[row] = tried[at], seen.fails[at], seen.nearness[at]
        return Move(best, memory, (best != _NONE).all(1) | (best == causes).all(1))

    def shrunk(self, trial: Trial, causes: Array) -> Array:
        """Take back one edit at a time, for as long as the sentence fails without it."""
        causes, is_open = causes.copy(), np.ones(len(causes), bool)
        while len(owners := (cells := np.nonzero(_removable(causes) & is_open[:, None]))[0]):
            tried = causes[owners]
            tried[np.arange(len(owners)), cells[1]] = _NONE
            seen = trial.of_causes(tried, owners)
            top = trial.best_of(owners, seen.fails, seen.nearness)
            is_open = (top >= 0) & seen.fails[top]
            causes[is_open] = tried[top[is_open]]
        return causes

    def _chosen(self, sentence: str, cause: Sequence[int]) -> list[Edit]:
        return [self._edits_of(sentence)[at] for at in cause if at != _NONE]

    def _coded(self, sentences: list[str]) -> Array:
        return code_points(sentences, self.space.shape[0]).astype(self.space.dtype, copy=False)

    def _word_weights(self, trial: Trial, sentences: list[str], made: list[list[Edit]]) -> list[Array]:
        """For each word of each seed: how near the sentence, as edited so far, comes to failing without it."""
        weights, waiting, owners = [], [], []
        for row, (sentence, edits) in enumerate(zip(sentences, made, strict=True)):
            found = words(sentence)
            for word in found if len(found) > 1 else ():
                gap = Edit(word.start, word.text, "", "drop", 0)
                waiting.append(spliced(sentence, [gap, *(edit for edit in edits if not edit.clashes(gap))]))
                owners.append(row)
            if len(waiting) >= trial.n_rows or row == len(sentences) - 1:  # Not all at once: texts may be long.
                theirs = np.array(owners[len(owners) - len(waiting) :], np.int64)
                weights.append(trial.of_inputs(self._coded(waiting), theirs).nearness)
                waiting = []
        return np.split(np.concatenate(weights), np.searchsorted(owners, np.arange(1, len(sentences))))

    def _in_order(self, sentence: str, made: list[Edit], weights: Array) -> Array:
        """The places of the edits that may be added. A word of rank r gets its k-th try at about the turn r · k."""
        ranks = np.argsort(np.argsort(-weights, kind="stable")).tolist() or [0]
        spent = collections.Counter(edit.kind for edit in made)
        room = self.space.shape[0] - len(sentence) - sum(max(0, len(it.new) - len(it.old)) for it in made)
        n_tries, turns = collections.Counter[tuple[int, str]](), {}
        for at, edit in enumerate(self._edits_of(sentence)):
            fits = spent[edit.kind] < self.budgets[edit.kind] and len(edit.new) - len(edit.old) <= room
            if fits and not any(map(edit.clashes, made)) and not self._leaves_no_word(edit, spent, len(ranks)):
                n_tries[edit.word, edit.kind] += 1
                turns[at] = (1 + ranks[edit.word]) * n_tries[edit.word, edit.kind]
        return np.array(sorted(turns, key=turns.__getitem__), np.int64)

    @staticmethod
    def _leaves_no_word(edit: Edit, spent: collections.Counter[str], n_words: int) -> bool:
        return edit.kind == "drop" and spent["drop"] + 1 >= n_words


def _removable(causes: Array) -> Array:
    """Without its only edit, a finding is its seed."""
    is_made = causes != _NONE
    return np.asarray(is_made & (is_made.sum(1, keepdims=True) > 1))
