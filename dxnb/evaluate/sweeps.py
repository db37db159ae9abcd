"""Each condition by itself, at a few strengths from no change to its limit."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from dxnb.conditions import text
from dxnb.conditions.conditions import Conditions
from dxnb.core import nests, shapes
from dxnb.core.arguments import argument
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import batches, infer_domain
from dxnb.data.seeds import Seeds
from dxnb.model import tasks

_N_LEVELS = 6
# From a condition's name, a level and some rows of a batch, to those rows changed.
Change: TypeAlias = Callable[[str, int, slice], Array]


class Sweeps(Protocol):
    """How an input is changed follows from the seed and the input's place, and not from its batch."""

    conditions: Conditions  # With its defaults filled in.
    domain: Domain | None
    notes: list[str]
    severities: dict[str, Array]
    units: dict[str, str]

    def on(self, x: Nest, first: int) -> Change:
        """For the next batch."""


def fitted(conditions: Conditions, x: Nest, domain: Domain | None, task: tasks.Task, seed: int) -> Sweeps:
    """`x` holds all of the inputs, or the first batch of a dataset."""
    if (n_arrays := len(nests.flatten(x))) > 1:
        raise Error(
            f"{argument('x')} holds {n_arrays} arrays, and conditions change one. Pass one array, and a preprocess= "
            "that makes all of the model's inputs from it."
        )
    if batches.in_memory(batches.sliced(nests.flatten(x)[0], 0, 1), as_column=False).dtype.kind in "OSU":
        return _TextSweeps(conditions, seed)
    return _ArraySweeps(conditions, Seeds(x), domain, task, seed)


def shows_its_domain(x: Nest) -> bool:
    """Can the domain of a whole dataset be told from this batch? That of text and of 8-bit pixels can."""
    part = batches.in_memory(nests.flatten(x)[0], as_column=False)
    if part.dtype.kind in "OSU":
        return True
    if shapes.row_axis(part.shape[1:]) is None or part.min() == part.max():
        return False
    domain = infer_domain.inferred(Seeds(part))
    return domain == Domain(0, 1) or domain.levels == 256


class _ArraySweeps:
    """Where a condition can go several ways, such as left and right, each input keeps to one, drawn at random."""

    def __init__(
        self, conditions: Conditions, seeds: Seeds, domain: Domain | None, task: tasks.Task, seed: int
    ) -> None:
        self.domain: Domain | None
        self.domain, self._space, self.notes = infer_domain.settle(domain, seeds)
        self._n_checked = seeds.count
        self._changes = conditions._fitted(self._space, in_place=type(task) not in tasks.BY_NAME.values())
        self.conditions = self._changes.conditions
        swept = {name: self._changes.sweep(name, _N_LEVELS) for name in self._changes.names}
        self.severities = {name: values for name, (values, _) in swept.items()}
        self._strengths = {name: strengths for name, (_, strengths) in swept.items()}
        self.units = {name: self._changes.unit(name) for name in swept}
        self._generator = np.random.default_rng(seed)

    def on(self, x: Nest, first: int) -> Change:
        raw = batches.in_memory(nests.flatten(x)[0], as_column=False)
        if raw.shape[1:] != self._space.shape:
            raise Error(f"{argument('x')} holds batches of different shapes. Pad or resize the inputs to one shape.")
        if first >= self._n_checked:
            infer_domain.settle(self.domain, Seeds(raw), first)
        admitted, draws = self._space.admitted(raw), self._generator.random(len(raw))

        def change(name: str, level: int, rows: slice) -> Array:
            ways = self._strengths[name][level]
            return self._changes.apply(admitted[rows], ways[(draws[rows] * len(ways)).astype(int)])

        return change


class _TextSweeps:
    """A level is a number of edits, at places drawn at random."""

    def __init__(self, conditions: Conditions, seed: int) -> None:
        if conditions._limits and not conditions._is_text:
            raise Error(
                f"{argument('x')} holds text, which {conditions!r} cannot change. Choose from "
                f"{', '.join(text.DEFAULTS)}."
            )
        limits: dict[str, Any] = {name: most for name, most in (conditions._limits or text.DEFAULTS).items() if most}
        if not limits:
            raise Error(f"{conditions!r} allows no change. Pass other limits, or Conditions() for mild defaults.")
        self.conditions, self._seed = Conditions(**limits), seed
        self.domain: Domain | None = None
        self.notes: list[str] = []
        self.severities = {name: np.unique(np.linspace(0, most, _N_LEVELS).round()) for name, most in limits.items()}
        self.units = dict.fromkeys(limits, "edits")

    def on(self, x: Nest, first: int) -> Change:
        raw = batches.in_memory(nests.flatten(x)[0], as_column=False)
        if raw.size != len(raw):
            raise Error(f"{argument('x')} holds {raw[0].size} strings for each input. Pass one sentence for each.")
        sentences = [it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in raw.flat]

        def change(name: str, level: int, rows: slice) -> Array:
            budget = {name: int(self.severities[name][level])}
            edited = [
                text.random_edits([sentences[at]], budget, np.random.default_rng([self._seed, first + at]))[0][0]
                for at in range(len(sentences))[rows]
            ]
            return np.array(edited, object).reshape(-1, *raw.shape[1:])

        return change
