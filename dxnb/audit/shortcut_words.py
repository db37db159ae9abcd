"""A shortcut in plain words, and the inputs that show it."""

from typing import Any, NamedTuple

import numpy as np

from dxnb.audit.context import Context
from dxnb.audit.problem import ShownInput, quoted
from dxnb.audit.sample import Sample
from dxnb.core import nests
from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.excitable.shortcuts import marks, summary
from dxnb.excitable.shortcuts.grid import Box, Grid
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.excitable.shortcuts.shortcut import Shortcut

# A column gives a class away if values that so much of the class has are nearly never found in another.
_LEAST_COVERED, _PURE = 0.5, 0.98
_FEW_CLASSES = 3  # One trait may rightly tell so few apart, as its hole tells a 0 from a 1.


class Told(NamedTuple):
    """The words of its problem."""

    subject: str
    title: str
    summary: str
    advice: str
    condition: str  # What else it takes to be serious, as the end of a sentence.
    may_be_right: bool  # A true trait or a strong predictor, and so never serious.
    shown: list[ShownInput]


def of_column(context: Context, found: Shortcuts, shortcut: Shortcut) -> Told:
    space, evidence, name = found._space, shortcut._evidence, quoted(context.class_name(shortcut.label))
    subject = f"column {shortcut.column}" if space.feature_names else str(shortcut.column)
    column = f"column {quoted(str(shortcut.column))}" if space.feature_names else subject
    count, n_others = len(shortcut.train_index), evidence.n_in_other_classes
    n_members = int((context.predictions(context.train).labels == shortcut.label).sum())
    is_given_away = count >= _LEAST_COVERED * n_members and count >= _PURE * (count + n_others)
    hosts, shown = _rows_of(context.train, space, evidence.hosts), []
    for group, rows in (
        ("Rows of other classes", evidence.hosts),
        ("The same, with that value changed", evidence.pasted),
    ):
        inputs = space.encoding.decoded(rows) if space.encoding else rows
        cells = (space.encoding.frame(rows).to_numpy() if space.encoding else rows)[:, shortcut.box.left]
        for it, cell in zip(context.shown(group, context.train, hosts, inputs=inputs), cells, strict=True):
            shown.append(it._replace(shown=f"{shortcut.column} = {_cell(cell)}"))
    return Told(
        subject,
        f"The {column} {'gives the answer away' if is_given_away else 'has great weight in the answer'}",
        f"Certain values of {column} are in {count:,} of the {n_members:,} training rows of class {name}, and in "
        f"{n_others:,} of the others. Written into {plural(evidence.n_hosts, 'row')} of other classes, such a value "
        f"made the model answer {name} for {percent_of(shortcut.flip_rate)} of them.",
        "Is this value known before the answer is? If so, all is well. If not, drop the column and train again.",
        f", and the column's values mark {percent_of(_LEAST_COVERED)} of a class with hardly an exception",
        not is_given_away,
        shown,
    )


def of_part(context: Context, found: Shortcuts, shortcut: Shortcut) -> Told:
    space, evidence, train = found._space, shortcut._evidence, context.train
    name = quoted(context.class_name(shortcut.label))
    thing = "signal" if space.is_sound else "mark" if evidence.is_mark else "patch"
    where = f"A short {thing}" if space.is_sound else f"A small {thing} {_place(space, shortcut.box)}"
    may_be_right = not evidence.is_mark and context.judge.n_classes <= _FEW_CLASSES
    shown = context.shown(f"Training inputs that have the {thing}", train, shortcut.train_index)
    hosts = _rows_of(train, space, evidence.hosts)
    shown += context.shown("Inputs of other classes, with it pasted in", train, hosts, inputs=evidence.pasted)
    top, left, height, width = shortcut.box
    return Told(
        f"class {context.class_name(shortcut.label)}",
        f"{where} makes the model answer {name}",
        f"{plural(len(shortcut.train_index), 'training input')} labelled {name} have {summary.part(found, shortcut)}. "
        f"Pasted into {plural(evidence.n_hosts, 'input')} of other classes, it made the model answer {name} for "
        f"{percent_of(shortcut.flip_rate)} of them.{_in_tests(context, space, shortcut) if evidence.is_mark else ''}",
        "With so few classes it may be a true trait. If it is not, erase it from the training inputs."
        if may_be_right
        else f"Find out how the {thing} got there. Erase it, check the labels of those inputs, and train again.",
        ", and the part recurs exactly" * may_be_right,
        may_be_right,
        [it._replace(box=(top, left, height, width)) for it in shown],
    )


def _place(space: Space, box: Box) -> str:
    grid = Grid.of(space)
    row = ("top", "", "bottom")[int(3 * (box.top + box.height / 2) / grid.n_rows)]
    column = ("left", "", "right")[int(3 * (box.left + box.width / 2) / grid.n_columns)]
    return f"at the {row} {column}".replace("  ", " ").rstrip() if row or column else "in the middle"


def _in_tests(context: Context, space: Space, shortcut: Shortcut) -> str:
    """A test has the mark if it has nine tenths of the values that the carriers share."""
    tests, mask = _as_rows(context.test, space), Grid.of(space).mask(shortcut.box)
    if tests.shape[1:] != mask.shape:
        return ""
    carriers = shortcut._evidence.carriers[:, mask].astype(np.float64)
    tolerance = marks.SAME * (np.ptp(carriers) if space.is_sound else space.span.max())
    is_shared = np.ptp(carriers, axis=0) <= tolerance
    if not is_shared.any():
        return ""
    has_it = (np.abs(tests[:, mask] - carriers[0]) <= tolerance)[:, is_shared].mean(1) >= 0.9
    count, labels = int(has_it.sum()), context.labels(context.test)
    if not count:
        return " No test has it."
    if labels is None or np.mean(labels[has_it] == shortcut.label) <= 0.5:  # A white sky matches a white mark.
        return f" The same values are at that place in {plural(count, 'test')}."
    return f" It is also in {plural(count, 'test')}, where it may flatter the accuracy."


def _as_rows(sample: Sample, space: Space) -> Array:
    return space.encoding.encoded(sample.x) if space.encoding else np.asarray(nests.flatten(sample.inputs)[0])


def _rows_of(train: Sample, space: Space, hosts: Array) -> list[int]:
    """The nearest, since a host has been rounded to the domain's levels."""
    rows = _as_rows(train, space).reshape(len(train), -1)
    step = max(1, 2**20 // rows.shape[1])

    def nearest(host: Array) -> int:
        pieces = (rows[at : at + step] for at in range(0, len(rows), step))
        return int(np.concatenate([np.nansum(np.abs(piece - host), 1) for piece in pieces]).argmin())

    return [nearest(host.ravel()) for host in hosts]


def _cell(value: Any) -> str:
    return number(value) if isinstance(value, float | np.floating) else str(value)
