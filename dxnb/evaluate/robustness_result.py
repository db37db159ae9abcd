"""The result of `dxnb.robustness`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import display
from dxnb.core.text import number, percent, plural, printable, radius, table
from dxnb.core.types import Array, frozen
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Robustness(WithSettings):
    """`dxnb.robustness` makes one, and `dxnb.load` opens one.

    Attributes:
        accuracy, robust_accuracy: The shares of the inputs that the model gets right, and still does under PGD.
        is_right, survives: The same, as a flag for each input.
        clever: For the first inputs, the estimated distance to another class. 0 where the model is wrong, and
            NaN where its gradient is not finite.
    """

    _kind = "robustness"

    def __init__(
        self,
        is_right: Array,
        survives: Array,
        clever: Array,
        settings: dict[str, Any],
        notes: Sequence[str],
        *,
        complete: bool,
    ) -> None:
        self.is_right, self.survives, self.clever = frozen(is_right), frozen(survives), frozen(clever, np.float64)
        self.accuracy, self.robust_accuracy = float(is_right.mean()), float(survives.mean())
        self._settings, self.notes, self.complete = settings, list(notes), complete

    def plot(self) -> "Figure":
        """A matplotlib figure of the two accuracies, and each CLEVER score."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        rows = [[name, percent(int(flags.sum()), len(flags))] for name, flags in self._flags().items()]
        rows += [["CLEVER, mean", number(self.clever.mean())]] if len(self.clever) else []
        return "\n".join(map(printable, [self._title(), "", *table(rows), "", *self._remarks()]))

    def _flags(self) -> dict[str, Array]:
        return {"accuracy": self.is_right, "under PGD": self.survives}

    def _title(self) -> str:
        return f"Robustness of {self._settings['model']} on {plural(len(self.is_right), 'input')}"

    def _remarks(self) -> list[str]:
        settings = self._settings
        lines = [
            f"PGD takes {plural(settings['steps'], 'step')} within {radius(settings['eps'])} in L{settings['norm']}."
        ]
        if len(self.clever):
            lines.append(
                f"CLEVER estimates the L{settings['clever_norm']} distance to another class, up to "
                f"{number(settings['clever_radius'])}, for the first {len(self.clever):,}. It is no guarantee."
            )
        return [*lines, *self.notes, *(["It was interrupted."] if not self.complete else [])]

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"n_inputs": len(self.is_right), "n_scores": len(self.clever), "settings": self._settings}
        arrays = {"is_right": self.is_right, "survives": self.survives, "clever": self.clever}
        return {**header, "notes": self.notes, "complete": self.complete}, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        is_right, survives = (saved.array(name, np.bool_, (header["n_inputs"],)) for name in ("is_right", "survives"))
        clever, notes = saved.array("clever", np.float64, (header["n_scores"],)), [str(it) for it in header["notes"]]
        restored = cls(is_right, survives, clever, header["settings"], notes, complete=bool(header["complete"]))
        repr(restored)  # It reads the settings, so that damage to them shows now.
        return restored
