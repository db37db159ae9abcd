"""The report of `dxnb.retrain`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from dxnb.core import display
from dxnb.core.text import number, percent_of, plural, printable, radius, table
from dxnb.core.types import Array
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("accuracy", "robust accuracy", "broken by a fresh search")
_KEYS = ("accuracy", "robust_accuracy", "broken")  # In a file, in the order of `Scores`.


class Scores(NamedTuple):
    """Shares from 0 to 1, of held-out inputs. For a regressor, right means within the tolerance."""

    accuracy: float
    robust_accuracy: float
    broken: float  # The seeds that the model gets right, and from which a fresh search finds a failure.


class Retraining(WithSettings):
    """`dxnb.retrain` makes one, and `dxnb.load` opens one.

    Attributes:
        before, after, control: Each has `accuracy`, `robust_accuracy` and `broken`. None if interrupted before it.
        n_findings: How many findings each round trained on.
    """

    _kind = "retraining"

    def __init__(
        self, scores: Mapping[str, Scores], n_findings: Sequence[int], settings: dict[str, Any], notes: Sequence[str]
    ) -> None:
        self._scores = {name: scores[name] for name in ("before", "control", "after") if name in scores}
        self.before, self.after, self.control = map(scores.get, ("before", "after", "control"))
        self.n_findings, self._settings, self.notes = tuple(n_findings), settings, list(notes)
        self.complete = self.control is not None

    def plot(self) -> "Figure":
        """A matplotlib figure with a panel for each score."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        rows = [[name, *map(percent_of, scores)] for name, scores in self._scores.items()]
        return "\n".join(map(printable, [self._title(), "", *table([["", *COLUMNS], *rows]), "", *self._remarks()]))

    def _title(self) -> str:
        findings = plural(self.n_findings[-1], "finding")
        return f"{self._settings['model']}, retrained on {findings} in {plural(len(self.n_findings), 'round')}"

    def _remarks(self) -> list[str]:
        settings, ball = self._settings, self._settings["ball"]
        under = f"PGD within {radius(ball['eps'])} in L{ball['norm']}" if ball else "the fresh search"
        within = f", to within {number(tolerance, 6)}" if (tolerance := settings["task"].get("tolerance")) else ""
        return [
            f"Accuracy is on {plural(settings['n_inputs'], 'held-out input')}{within}, and the rest on "
            f"{settings['n_seeds']:,} of them. Robust accuracy is what {under} leaves.",
            "The control trained as long, without the findings." if self.complete else "It was interrupted.",
            *self.notes,
        ]

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        scores = {name: dict(zip(_KEYS, part, strict=True)) for name, part in self._scores.items()}
        header = {"scores": scores, "n_findings": self.n_findings, "settings": self._settings, "notes": self.notes}
        return header, {}

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        scores = {name: Scores(*(float(part[field]) for field in _KEYS)) for name, part in header["scores"].items()}
        restored = cls(scores, header["n_findings"], header["settings"], [str(note) for note in header["notes"]])
        repr(restored)  # It reads all of the header, so that damage shows now.
        return restored
