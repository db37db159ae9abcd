"""Does a small part of the input decide a class by itself?"""

import numpy as np

from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import N_SHOWN, READING, Context
from dxnb.audit.problem import Problem, ShownInput
from dxnb.audit.sample import Sample
from dxnb.backends.base import adapt
from dxnb.conditions import text
from dxnb.core import nests
from dxnb.core.arguments import naming
from dxnb.core.errors import Error
from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.excitable.shortcuts import summary
from dxnb.excitable.shortcuts.find import CannotTransplant, find_shortcuts
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.excitable.shortcuts.shortcut import Shortcut

_NOT_FOR_TEXT = "It is for pictures, sounds and tables. In text, one word may rightly decide a class."

_FEW_CLASSES = 3  # One trait may rightly tell so few apart, as its hole tells a 0 from a 1.


def run(context: Context, limits: Limits) -> list[Problem] | str:
    train, options = context.train, context.options(*READING, "domain", "class_names", "batch_size", "seed")
    if _takes_words(context) and any(map(_are_tokens, nests.flatten(train.inputs))):
        raise Skipped(_NOT_FOR_TEXT)
    try:
        with naming(x_train="The training set"):
            found = find_shortcuts(context.model, train.x, context.labels(train), **options)
    except Error as error:
        if _takes_words(context):
            raise Skipped(_NOT_FOR_TEXT) from None
        if isinstance(error, CannotTransplant):
            raise Skipped(str(error)) from None
        raise
    by_subject: dict[str, Problem] = {}
    for shortcut in found.shortcuts:
        problem = _problem(context, found, shortcut, limits)
        by_subject.setdefault(problem.subject, problem)  # One column may decide every class.
    looked = plural(found._settings["n_sampled"], "training input")
    return list(by_subject.values()) or f"No small part of {looked} was found to decide a class by itself."


def _are_tokens(part: object) -> bool:
    """A model that declares no input would take them for a table's columns."""
    return isinstance(part, np.ndarray) and part.dtype.kind in "iu" and part.ndim == 2 and part.shape[1] > 1


def _takes_words(context: Context) -> bool:
    if text.is_text(context.train.inputs):
        return True
    adapter = adapt(context.model) if context.has_neurons else None
    return adapter is not None and any(adapter.is_embedding(leaf.layer) for leaf in adapter.leaves())


def _problem(context: Context, found: Shortcuts, shortcut: Shortcut, limits: Limits) -> Problem:
    name, column = context.class_name(shortcut.label), shortcut.column
    evidence, arguments = shortcut._evidence, "$model, $x_train" + ", $y_train" * (context.request.y_train is not None)
    if column is not None:
        subject = f"column {column}" if found._space.feature_names else column
        part, title, advice = f"the value of {subject}", f"The answer depends on {subject} alone", summary.advice(found)
    else:
        subject, part = f"class {name}", summary.part(found, shortcut)
        title = f"The model takes a small {'signal' if found._space.is_sound else 'mark'} for class {name}"
        advice = "Find out how it got into the training inputs. Erase it or drop them, and train again."
    severity = limits.severity(shortcut.flip_rate - shortcut.control_rate)
    if column is None and not evidence.is_mark and context.judge.n_classes <= _FEW_CLASSES:
        severity, title = "notable", f"One small part of a picture can decide class {name}"
        advice = "With so few classes it may be a true trait. If it is not, erase it from the training inputs."
    return Problem(
        kind="shortcut",
        severity=severity,
        title=title,
        summary=(
            f"Copied from training inputs of class {name} into {plural(evidence.n_hosts, 'input')} of other classes, "
            f"{part} makes the model answer {name} for {percent_of(shortcut.flip_rate)} of them."
        ),
        advice=advice,
        index=context.train.places[shortcut.train_index],
        among="train",
        code=context.calls.call("find_shortcuts", arguments, *READING, "domain", "class_names", "max_batches"),
        details=(
            summary.carriers(shortcut),
            f"As a control, the same part of other classes' inputs turns {percent_of(shortcut.control_rate)}.",
            f"Serious where it turns {number(100 * limits.size)} points more than the control.",
        ),
        subject=subject,
        _shown=tuple(_shown(context, found, shortcut)),
    )


def _shown(context: Context, found: Shortcuts, shortcut: Shortcut) -> list[ShownInput]:
    train, evidence = context.train, shortcut._evidence
    shown = context.shown("Training inputs that carry it", train, shortcut.train_index)
    if shortcut.column is not None:
        rows = evidence.carriers[:N_SHOWN]
        table = found._space.encoding.frame(rows).to_numpy() if found._space.encoding else rows
        cells = [number(it) if isinstance(it, float | np.floating) else it for it in table[:, shortcut.box.left]]
        return [it._replace(shown=f"{shortcut.column} = {cell}") for it, cell in zip(shown, cells, strict=True)]
    hosts = [_row_of(train, host) for host in evidence.hosts]
    shown += context.shown("Inputs of other classes, with it pasted in", train, hosts, inputs=evidence.pasted)
    top, left, height, width = shortcut.box
    return [it._replace(box=(top, left, height, width)) for it in shown]


def _row_of(train: Sample, host: Array) -> int:
    """The nearest, since a host has been rounded to the domain's levels."""
    return int(np.argmin([np.abs(row - host).sum() for row in np.asarray(nests.flatten(train.inputs)[0])]))


CHECK = Check("shortcut", run, size=0.15, needs=("classes", "train_labels"))
