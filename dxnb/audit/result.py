"""The result of `dxnb.scan`: plain data that holds no model."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from dxnb.audit import accepting, summary
from dxnb.audit.problem import QUESTIONS, Problem, ShownInput, restored_inputs, stored_inputs
from dxnb.core import display
from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Overview(NamedTuple):
    """What was scanned, and how the model does on the tests as they are."""

    model: str
    n_test: int  # Of the inputs that were read, which may be a sample.
    n_train: int
    accuracy: float | None  # None without labels, and for a regressor without a tolerance.
    performance: str  # In a sentence.
    mistakes: tuple[ShownInput, ...]  # The tests that it fails worst.
    domain: Domain | None


class Outcomes(NamedTuple):
    """Of the checks so far. Each dict has a sentence for each kind."""

    problems: list[Problem]
    sound: dict[str, str]
    skipped: dict[str, str]
    failed: list[str]  # Those of the skipped ones that raised an exception.


class Scan(WithSettings):
    """What is wrong with a model. `dxnb.scan` makes one, and `dxnb.load` opens one.

    Attributes:
        verdict: The answer, in plain words.
        problems: The worst first. See `dxnb.Problem`.
        checked: The kinds of check that ran.
        sound: For each of those that found no problem, what it measured.
        skipped: For each kind that did not run, why not and what to pass.
        accuracy: The share of the tests that the model has right. None where nothing says what is right.
    """

    _kind = "scan"

    def __init__(
        self, overview: Overview, outcomes: Outcomes, settings: dict[str, Any], notes: Sequence[str], *, complete: bool
    ) -> None:
        self._overview, self._settings, self.notes, self.complete = overview, settings, list(notes), complete
        kinds = list(QUESTIONS)
        self.problems = sorted(outcomes.problems, key=lambda it: (it.severity != "serious", kinds.index(it.kind)))
        self.sound = {kind: outcomes.sound[kind] for kind in kinds if kind in outcomes.sound}
        self.skipped = {kind: outcomes.skipped[kind] for kind in kinds if kind in outcomes.skipped}
        self.checked = [kind for kind in kinds if kind in self.sound or any(it.kind == kind for it in self.problems)]
        self._failed = [kind for kind in kinds if kind in outcomes.failed]
        self.n_inputs, self.accuracy = overview.n_test, overview.accuracy

    @property
    def verdict(self) -> str:
        return f"{summary.headline(self)}. {summary.grounds(self)}"

    def check(self, *, accept: str | Iterable[str] = ()) -> None:
        """For a test suite: fail if a problem is serious.

        Args:
            accept: The known problems that may pass, each by its `name`, such as "weak_slice:class 7", or by its kind.

        Raises:
            AssertionError: With the summaries. Also if the scan was interrupted, or a check broke down whose kind is
                not accepted.
        """
        __tracebackhide__ = True
        if objections := accepting.objections(self, accept):
            raise AssertionError("\n".join(objections))

    def plot(self) -> "Figure":
        """A matplotlib figure of the problems, each with the inputs that show it."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        return summary.text(self)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        overview, problems = self._overview, []
        mistakes, arrays = stored_inputs(overview.mistakes)
        for at, problem in enumerate(self.problems):
            entry, own = problem._stored()
            problems.append(entry)
            arrays |= archive.inside(f"problems/{at}", own)
        header: dict[str, Any] = {"model": overview.model, "n_test": overview.n_test, "n_train": overview.n_train}
        header |= {"accuracy": overview.accuracy, "performance": overview.performance, "mistakes": mistakes}
        header |= {"problems": problems, "sound": self.sound, "skipped": self.skipped, "failed": self._failed}
        header |= {"domain": overview.domain and overview.domain._to_json(), "settings": self._settings}
        return {**header, "notes": self.notes, "complete": self.complete}, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        overview = Overview(
            model=str(header["model"]),
            n_test=int(header["n_test"]),
            n_train=int(header["n_train"]),
            accuracy=None if header["accuracy"] is None else float(header["accuracy"]),
            performance=str(header["performance"]),
            mistakes=restored_inputs(saved, header["mistakes"]),
            domain=Domain(**header["domain"]) if header["domain"] else None,
        )
        outcomes = Outcomes(
            [Problem._restore(saved.within(f"problems/{at}"), it) for at, it in enumerate(header["problems"])],
            {kind: str(text) for kind, text in header["sound"].items()},
            {kind: str(text) for kind, text in header["skipped"].items()},
            list(header["failed"]),
        )
        notes = list(map(str, header["notes"]))
        return cls(overview, outcomes, dict(header["settings"]), notes, complete=bool(header["complete"]))
