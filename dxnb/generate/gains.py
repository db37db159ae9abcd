"""The result of `dxnb.gauge`: what each set of inputs adds to a test set's coverage, beside its benign control."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from dxnb.core import display
from dxnb.core.text import printable, table
from dxnb.core.types import Array
from dxnb.coverage import summary
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.result import Coverage
from dxnb.store import archive
from dxnb.store.result import Saveable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

READING = "Each set's gain over the test set, and beside it the gain from as many benign inputs."


class Gains(Saveable):
    """`dxnb.gauge` makes one, and `dxnb.load` opens one.

    Attributes:
        base: The Coverage of the test set.
        added: For each set's name, the Coverage that only it reaches: `gains.added["fgsm"]["nbc"]`.
        control: For each set's name, the same for as many benign inputs.
    """

    _kind = "gains"

    def __init__(
        self,
        base: Coverage,
        added: Mapping[str, Coverage],
        control: Mapping[str, Coverage],
        notes: Sequence[str],
        *,
        complete: bool,
    ) -> None:
        self.base, self.added, self.control = base, dict(added), dict(control)
        self.notes, self.complete = list(notes), complete

    def plot(self) -> "Figure":
        """A matplotlib figure with a panel for each criterion."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        base = self.base
        rows = [["", "inputs", *summary.labels(base.criteria).values()]]
        rows.append(["test set", f"{base.n_inputs:,}", *(summary.shown_whole(base._data, c) for c in base)])
        for name in self.added:
            for label, part in ((f"+ {name}", self.added[name]), ("  benign control", self.control[name])):
                rows.append([label, f"{part.n_inputs:,}", *(gain_text(part, criterion) for criterion in base)])
        lines = [self._title(), "", *table(rows), "", f"{READING} In points; TKNP in patterns.", *self.notes]
        return "\n".join(map(printable, lines))

    def _title(self) -> str:
        return f"What each set adds to the coverage of {self.base._data.layout.model_name}"

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        headers, arrays = [], dict[str, Array]()
        for index, part in enumerate([self.base, *self.added.values(), *self.control.values()]):
            header, inner = part._stored()
            headers.append(header)
            arrays |= archive.inside(f"coverage/{index}", inner)
        header = {"sets": list(self.added), "coverages": headers, "notes": self.notes, "complete": self.complete}
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        names = [str(name) for name in header["sets"]]
        base, *rest = (
            Coverage._restore(saved.within(f"coverage/{index}"), inner)
            for index, inner in enumerate(header["coverages"])
        )
        added, control = (dict(zip(names, half, strict=True)) for half in (rest[: len(names)], rest[len(names) :]))
        restored = cls(base, added, control, [str(note) for note in header["notes"]], complete=bool(header["complete"]))
        repr(restored)  # It reads every part under every criterion, so that damage shows now.
        return restored


def gain_text(added: Coverage, criterion: Criterion) -> str:
    text = summary.shown_whole(added._data, criterion)
    text = text if criterion._counts_patterns else text.removesuffix("%")
    return text if text == "0" or text.startswith("<") else f"+{text}"
