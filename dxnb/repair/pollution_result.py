"""The result of `dxnb.find_pollution`: plain NumPy data that holds no model."""

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dxnb.core import checks, display
from dxnb.core.domain import Domain
from dxnb.core.text import plural, printable, table
from dxnb.core.types import Array, frozen
from dxnb.data.space import Space
from dxnb.generate import summary
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_KEPT, _MOST_PAIRS = 100, 5
# The arrays' names in a file, in the order of `Ranking`.
_ARRAYS = ("index", "score", "is_suspect", "labels", "predictions", "inputs")


class Verdict(NamedTuple):
    """In the order of the training set."""

    score: Array
    is_suspect: Array
    predictions: Array


class Ranking(NamedTuple):
    """The training examples, most suspect first."""

    index: Array  # type: ignore[assignment]
    score: Array
    is_suspect: Array
    labels: Array
    predictions: Array
    inputs: Array


class Pollution(WithSettings):
    """A training set, most suspect first. `dxnb.find_pollution` makes one, and `dxnb.load` opens one.

    Attributes:
        index: Every example's place in the training set.
        score: For each in that order: the log-odds that its class is wrong; its loss, where there are no classes; or
            on DeepXplore's route its likeness to the differences.
        suspects: The start of `index`: those that are more likely wrong than right.
        labels, predictions: In the same order, each one's label and what it seems to be.
        inputs: The first 100 examples, for the gallery.
    """

    _kind = "pollution"

    def __init__(
        self,
        ranking: Ranking,
        settings: dict[str, Any],
        notes: Sequence[str],
        *,
        domain: Domain,
        class_names: list[str] | None,
        feature_names: list[str] | None,
        complete: bool,
    ) -> None:
        self._ranking = ranking = Ranking(*map(frozen, ranking))
        self.index, self.score, _, self.labels, self.predictions, self.inputs = ranking
        self.suspects = frozen(self.index[ranking.is_suspect])
        self._settings, self._class_names, self._feature_names = settings, class_names, feature_names
        self.domain, self.notes, self.complete = domain, list(notes), complete
        self._space = Space.of(domain, self.inputs.shape[1:], self.inputs.dtype, feature_names)

    @classmethod
    def _of(cls, verdict: Verdict, labels: Array, x: Array, *about: Any, **options: Any) -> Self:
        at = np.lexsort((-verdict.score, ~verdict.is_suspect))
        parts = verdict.score, verdict.is_suspect, labels, verdict.predictions
        return cls(Ranking(at, *(part[at] for part in parts), x[at[:_MOST_KEPT]]), *about, **options)  # type: ignore[call-arg]

    def plot(self, *, most: int = 20) -> "Figure":
        """A matplotlib gallery of the most suspect examples, under all the scores."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        pairs = [[label, said, f"{count:,}"] for (label, said), count in self._commonest()]
        listed = [*table([["labelled", "seems to be", "suspects"], *pairs], "<<"), ""] if pairs else []
        return "\n".join(map(printable, [self._title(), "", *listed, *self._remarks()]))

    def _title(self) -> str:
        return f"{plural(len(self.suspects), 'suspect')} among {plural(len(self.index), 'training example')}"

    def _told(self, rank: int) -> tuple[str, str]:
        label, said = (summary.prediction(part[rank], self._class_names) for part in (self.labels, self.predictions))
        return label, said

    def _commonest(self) -> list[tuple[tuple[str, str], int]]:
        ranks = range(len(self.suspects) if self.labels.dtype.kind != "f" else 0)
        return collections.Counter(map(self._told, ranks)).most_common(_MOST_PAIRS)

    def _remarks(self) -> list[str]:
        name, rounds = self._settings["model"], self._settings.get("rounds")
        if rounds is None:
            how = f"By likeness to the inputs on which {name} and the reference differ."
        else:
            how = (
                f"By a copy of {name}, after {plural(rounds, 'round')} without its suspects."
                if rounds
                else f"By {name} as it is."
            )
        return [how, *self.notes, *(["It was interrupted."] if not self.complete else [])]

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(zip(_ARRAYS, self._ranking, strict=True))
        header: dict[str, Any] = {"arrays": archive.described(arrays), "settings": self._settings, "notes": self.notes}
        header |= {"class_names": self._class_names, "feature_names": self._feature_names}
        return {**header, "domain": self.domain._to_json(), "complete": self.complete}, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        ranking = Ranking(*(saved.as_described(name, header["arrays"][name]) for name in _ARRAYS))
        if len({len(part) for part in ranking[:-1]}) > 1 or len(ranking.inputs) > len(ranking.score):
            raise ValueError("its arrays do not match")
        restored = cls(
            ranking,
            header["settings"],
            [str(note) for note in header["notes"]],
            domain=Domain(**header["domain"]),
            class_names=archive.names_for(header["class_names"], ranking.predictions, ranking.labels),
            feature_names=archive.names_for(header["feature_names"]),
            complete=bool(header["complete"]),
        )
        repr(restored)  # It reads the settings and the names, so that damage to them shows now.
        return restored
