"""Search a row's cells by a beam, with one more column changed at each step."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.core.types import Array
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space
from dxnb.generate.cause_rule import CauseRule, Move
from dxnb.generate.constraints import Features
from dxnb.generate.edits.cells import Cells
from dxnb.generate.trial import Trial

_TRIES = 2048  # For each seed's second column. A small table has all of its pairs tried.
_WIDEST_BEAM, _LATER_BEAM = 48, 4
_N_REFINED = 6  # Columns whose numbers are also tried finely, for a first change.
_MOST_HALVINGS = 10


class _Tried(NamedTuple):
    """Arrays with a row for each candidate: a row of a seed's beam, with one option taken."""

    owner: Array
    parent: Array
    option: Array
    fails: Array
    nearness: Array


class RowRule(CauseRule):
    """A cause is the changed row itself. The memory holds the beam: the rows so far that come nearest to failing."""

    def __init__(self, space: Space, features: Features, seeds: Seeds) -> None:
        fitted = features._fitted(space)
        fitted._check_whole(seeds.whole)
        super().__init__(space, fitted)
        if fitted not in seeds.learnt:  # A cluster's worker has only some seeds, and must try the categories of all.
            seeds.learnt[fitted] = Cells.of(fitted, self.space, seeds)
        self._cells: Cells = seeds.learnt[fitted]
        cells = self._cells
        self._units = cells.unit_of[cells.options.column]
        self._most = min(fitted.max_changed or np.inf, len(np.unique(self._units)))
        self._width = int(np.clip(_TRIES // np.count_nonzero(~cells.options.is_fine), _LATER_BEAM, _WIDEST_BEAM))

    def no_cause(self, seeds: Array) -> Array:
        return seeds

    def first_memory(self, seeds: Array) -> dict[str, Array]:
        return {"beam": np.repeat(seeds[:, None], self._width, 1), "n_kept": np.ones(len(seeds), np.int64)}

    def inputs(self, seeds: Array, causes: Array) -> Array:
        return causes

    def described(self, seed: Array, cause: Array) -> Any:
        """None: `suite.to_frame()` shows the rows."""
        return None

    def stepped(self, trial: Trial, causes: Array, memory: dict[str, Array]) -> Move:
        cells, beam, is_fine = self._cells, memory["beam"], self._cells.options.is_fine
        is_open, n_changed = cells.are_open(trial.seeds), cells.changed_units(trial.seeds, beam[:, 0]).sum(1)
        wanted = []
        for parent in range(memory["n_kept"].max()):
            is_new = ~cells.changed_units(trial.seeds, beam[:, parent])[:, self._units]
            owner, option = np.nonzero(is_open & is_new & ~is_fine & (parent < memory["n_kept"])[:, None])
            wanted.append((owner, np.full(len(owner), parent), option))
        tried = self._tried(trial, beam, *map(np.concatenate, zip(*wanted, strict=True)))
        owner, option = np.nonzero(is_open & is_fine & self._to_refine(tried, n_changed == 0))
        tried = _Tried(*map(np.append, tried, self._tried(trial, beam, owner, np.zeros_like(owner), option)))

        mildness = np.where(tried.fails, -cells.sizes(trial.seeds, tried.owner, tried.option), 0)
        top = trial.best_of(tried.owner, tried.fails, mildness, tried.nearness)
        causes, moves = causes.copy(), top >= 0
        causes[moves] = self._rows_of(beam, tried, top[moves])
        is_spent = ~moves | (n_changed + 1 >= self._most)
        is_spent[tried.owner[tried.fails]] = True
        widths = np.where(is_spent, 0, np.where(n_changed == 0, self._width, _LATER_BEAM))
        return Move(causes, self._next_beam(beam, tried, widths), is_spent)

    def shrunk(self, trial: Trial, causes: Array) -> Array:
        causes = self._with_fewer_columns(trial, causes.copy())
        is_moved = self._cells.is_number & (causes != trial.seeds) & ~np.isnan(causes)
        while is_moved.any():
            owners = np.flatnonzero(is_moved.any(1))
            column = is_moved[owners].argmax(1)
            causes[owners, column] = self._bisected(trial, causes[owners], owners, column)
            is_moved[owners, column] = False
        return self._with_fewer_columns(trial, causes)

    def _rows_of(self, beam: Array, tried: _Tried, at: Array) -> Array:
        return self._cells.with_option(beam[tried.owner[at], tried.parent[at]], tried.option[at])

    def _tried(self, trial: Trial, beam: Array, owner: Array, parent: Array, option: Array) -> _Tried:
        tried = _Tried(owner, parent, option, np.zeros(len(owner), bool), np.zeros(len(owner)))
        for start in range(0, len(owner), trial.n_rows):
            some = np.arange(start, min(start + trial.n_rows, len(owner)))
            tried.fails[some], tried.nearness[some], _ = trial.of_inputs(self._rows_of(beam, tried, some), owner[some])
        return tried

    def _to_refine(self, tried: _Tried, is_first: Array) -> Array:
        """(seeds, options): in the columns that came nearest. A tree may fail only between two coarse values."""
        cells, is_asked = self._cells, is_first.copy()
        is_asked[tried.owner[tried.fails]] = False
        nearest = np.full((len(is_first), len(cells.unit_of)), -np.inf)
        np.maximum.at(nearest, (tried.owner, cells.options.column[tried.option]), tried.nearness)
        ranks = np.argsort(np.argsort(np.where(cells.is_number, -nearest, np.inf), kind="stable"))
        return np.asarray(is_asked[:, None] & (ranks < _N_REFINED)[:, cells.options.column])

    def _next_beam(self, beam: Array, tried: _Tried, widths: Array) -> dict[str, Array]:
        """Each parent gives its best value of a number before any second best, or one column would fill the beam."""
        cells, column = self._cells, self._cells.options.column[tried.option]
        at = np.flatnonzero(widths[tried.owner] > 0)
        at = at[np.argsort(-tried.nearness[at], kind="stable")]
        kinds = np.where(cells.is_number[column], column, -1 - tried.option)
        _, bests = np.unique(np.stack([tried.owner[at], tried.parent[at], kinds[at]]), axis=1, return_index=True)
        at = at[np.lexsort([~np.isin(np.arange(len(at)), bests), tried.owner[at]])]
        starts = np.searchsorted(tried.owner[at], np.arange(len(beam) + 1))
        kept, n_kept = beam.copy(), np.zeros(len(beam), np.int64)
        for row in np.flatnonzero(widths).tolist():
            rows = self._rows_of(beam, tried, at[starts[row] : starts[row + 1]][: 4 * widths[row]])
            distinct = list({candidate.tobytes(): candidate for candidate in rows}.values())[: widths[row]]
            kept[row, : len(distinct)], n_kept[row] = distinct or 0, len(distinct)
        return {"beam": kept, "n_kept": n_kept}

    def _with_fewer_columns(self, trial: Trial, causes: Array) -> Array:
        """Put back one unit at a time, for as long as the row fails without it."""
        is_open = np.ones(len(causes), bool)
        while True:
            changed = self._cells.changed_units(trial.seeds, causes)
            owners, unit = np.nonzero(changed & (is_open & (changed.sum(1) > 1))[:, None])
            if not len(owners):
                return causes
            tried = np.where(self._cells.unit_of == unit[:, None], trial.seeds[owners], causes[owners])
            seen = trial.of_inputs(tried, owners)
            top = trial.best_of(owners, seen.fails, seen.nearness)
            is_open = (top >= 0) & seen.fails[top]
            causes[is_open] = tried[top[is_open]]

    def _bisected(self, trial: Trial, rows: Array, owners: Array, column: Array) -> Array:
        """For one number of each row: the value nearest to the seed's that still fails."""
        passing, failing = trial.seeds[owners, column], rows[np.arange(len(rows)), column]
        for _ in range(_MOST_HALVINGS):
            middle = self._cells.rounded((passing.astype(np.float64) + failing) / 2, column)
            if not len(at := np.flatnonzero(np.sign(middle - passing) * np.sign(failing - middle) > 0)):
                break
            rows[at, column[at]] = middle[at]
            fails = trial.of_inputs(rows[at], owners[at]).fails
            failing[at[fails]], passing[at[~fails]] = middle[at[fails]], middle[at[~fails]]
        return np.asarray(failing)
