"""The result of `dxnb.surprise`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dxnb.core import display
from dxnb.core.domain import Domain
from dxnb.core.text import INCOMPLETE, number, printable, table
from dxnb.core.types import Array, frozen
from dxnb.coverage.surprise import rows, verdict
from dxnb.coverage.surprise.cases import Case, Neighbour
from dxnb.store import archive
from dxnb.store.result import Saveable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMALLEST_P = 1e-12


class Shown(NamedTuple):
    """The oddest inputs, and what is known of how to draw them."""

    cases: list[Case]
    domain: Domain | None
    columns: list[str] | None
    training_range: tuple[float, float] | None
    are_tokens: bool


class Surprise(Saveable):
    """How unfamiliar some inputs are to a model. `dxnb.surprise` makes one, and `dxnb.load` opens one.

    Attributes:
        scores: For each input. Higher is less familiar, and one that made a neuron NaN scores infinity.
        unfamiliar: For each input, whether its score is above `bar`, which `rate` of familiar inputs pass.
        share: Of the inputs that are unfamiliar.
        drifted, p_value: The inputs as a whole, against the profile's. They have drifted if `p_value < rate`.
        layer: The one that noticed the most unfamiliar inputs, if there are any.
        oddest: The places of the eight highest scores, highest first.
    """

    _kind = "surprise"

    def __init__(
        self,
        model_name: str,
        layers: Sequence[str],
        layer_scores: Array,
        bars: Array,
        rate: float,
        held_out: Array,
        shown: Shown,
        notes: Sequence[str],
        *,
        complete: bool,
    ) -> None:
        self._model_name, self._layers, self._layer_scores = model_name, list(layers), frozen(layer_scores, np.float32)
        self._bars, self._held_out, self._shown, self._cases = bars, held_out, shown, shown.cases
        self.scores = frozen(self._layer_scores.max(1))
        self.unfamiliar = frozen(self.scores > bars[0])
        self.n_inputs, self.bar, self.rate = len(self.scores), float(bars[0]), rate
        counts = verdict.tally(self._layer_scores, bars, np)
        self._verdict = whole = verdict.verdict_of(self.n_inputs, counts, layers, rate, len(held_out))
        self.share, self.drifted, self.p_value, self.layer = whole.share, whole.drifted, whole.p_value, whole.layer
        self.oddest = frozen([case.index for case in self._cases], np.int64)
        self.notes, self.complete = list(notes), complete

    def plot(self) -> "Figure":
        """A matplotlib figure of the oddest inputs beside the training inputs most like them, and of all the scores."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        has_neighbours = any(case.neighbours for case in self._cases)
        cells = [["oddest input", "score", "", "noticed by", "most like training inputs" * has_neighbours]]
        for case in self._cases:
            alike = ", ".join(f"#{it.index}" for it in case.neighbours)
            cells.append([f"#{case.index}", number(case.score), "unfamiliar" * case.unfamiliar, case.layer, alike])
        return "\n".join(map(printable, [self._title(), "", *table(cells, "<><<<"), "", *self._remarks()]))

    def _title(self) -> str:
        return self._verdict.sentence()

    def _next_step(self) -> str:
        if self.drifted:
            return (
                "Check first that they are scaled and encoded as the training set was. If they are, label some and "
                "measure the model on them: its test accuracy may not hold here."
            )
        if self._verdict.n_unfamiliar:
            return "Look at the unfamiliar ones, x[result.unfamiliar], before you trust the model's answers to them."
        return "A familiar input can still get a wrong answer: dxnb.prioritize finds the likeliest."

    def _remarks(self) -> list[str]:
        p = f"p < {_SMALLEST_P:g}" if self.p_value < _SMALLEST_P else f"p = {number(self.p_value, 2)}"
        method = (
            f"An input is unfamiliar to {self._model_name} above a score of {number(self.bar)}, which "
            f"{number(100 * self.rate)}% of held-out training inputs pass. The test for drift gives {p}."
        )
        noticed = f" Layer {self.layer} noticed the most." if self.layer else ""
        return [self._next_step(), method + noticed, *self.notes, *([] if self.complete else [INCOMPLETE])]

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        shown, inputs = self._shown, []
        for case in self._cases:
            inputs += [*([] if case.x is None else [case.x]), *(it.x for it in case.neighbours)]
        described, arrays = rows.stored(inputs)
        header = {
            "model_name": self._model_name,
            "layers": self._layers,
            "n_inputs": self.n_inputs,
            "n_held_out": len(self._held_out),
            "rate": self.rate,
            "oddest": [
                {"index": case.index, "has_input": case.x is not None, "like": [it.index for it in case.neighbours]}
                for case in self._cases
            ],
            "inputs": described,
            "domain": shown.domain and shown.domain._to_json(),
            "columns": shown.columns,
            "training_range": shown.training_range,
            "are_tokens": shown.are_tokens,
            "notes": self.notes,
            "complete": self.complete,
        }
        own = {"layer_scores": self._layer_scores, "bars": self._bars, "held_out": self._held_out}
        return header, own | archive.inside("inputs", arrays)

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        layers = [str(key) for key in header["layers"]]
        scores = saved.array("layer_scores", np.float32, (header["n_inputs"], len(layers)))
        bars = saved.array("bars", np.float32, (1 + len(verdict.LEVELS),))
        inputs, cases = rows.restored(saved.within("inputs"), header["inputs"]), []
        for entry in header["oddest"]:
            own, x = scores[entry["index"]], inputs.pop(0) if entry["has_input"] else None
            like = [Neighbour(int(index), inputs.pop(0)) for index in entry["like"]]
            is_unfamiliar = bool(own.max() > bars[0])
            cases.append(Case(int(entry["index"]), float(own.max()), is_unfamiliar, layers[own.argmax()], x, like))
        ends = header["training_range"]
        shown = Shown(
            cases,
            header["domain"] and Domain(**header["domain"]),
            archive.names_for(header["columns"]),
            ends and (float(ends[0]), float(ends[1])),
            bool(header["are_tokens"]),
        )
        held_out = saved.array("held_out", np.float32, (header["n_held_out"],))
        rate, notes = verdict.checked_rate(header["rate"]), [str(note) for note in header["notes"]]
        name, complete = str(header["model_name"]), bool(header["complete"])
        return cls(name, layers, scores, bars, rate, held_out, shown, notes, complete=complete)
