"""Does a small part of the input decide a class by itself?"""

import numpy as np

from dxnb.audit import shortcut_words
from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.problem import Problem
from dxnb.core import nests
from dxnb.core.arguments import naming
from dxnb.core.errors import Error
from dxnb.core.text import number, percent_of, plural
from dxnb.excitable.shortcuts import summary
from dxnb.excitable.shortcuts.find import CannotTransplant, find_shortcuts
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.excitable.shortcuts.shortcut import Shortcut

_NOT_FOR_TEXT = "It is for pictures, sounds and tables. In text, one word may rightly decide a class."


def run(context: Context, limits: Limits) -> list[Problem] | str:
    train, options = context.train, context.options(*READING, "domain", "class_names", "batch_size", "seed")
    if context.takes_words and any(map(_are_tokens, nests.flatten(train.inputs))):
        raise Skipped(_NOT_FOR_TEXT)
    try:
        with naming(x_train="The training set"):
            found = find_shortcuts(context.model, train.x, context.labels(train), **options)
    except Error as error:
        if context.takes_words:
            raise Skipped(_NOT_FOR_TEXT) from None
        if isinstance(error, CannotTransplant):
            raise Skipped(str(error)) from None
        raise
    by_subject: dict[str, Problem] = {}
    problems = [_problem(context, found, shortcut, limits) for shortcut in found.shortcuts]
    for problem in sorted(problems, key=lambda it: it.severity != "serious"):
        by_subject.setdefault(problem.subject, problem)  # One column may decide every class.
    looked = plural(found._settings["n_sampled"], "training input")
    return list(by_subject.values()) or f"In {looked}, no mark, signal or column was found that decides a class alone."


def _are_tokens(part: object) -> bool:
    """A model that declares no input would take them for a table's columns."""
    return isinstance(part, np.ndarray) and part.dtype.kind in "iu" and part.ndim == 2 and part.shape[1] > 1


def _problem(context: Context, found: Shortcuts, shortcut: Shortcut, limits: Limits) -> Problem:
    told = (shortcut_words.of_part if shortcut.column is None else shortcut_words.of_column)(context, found, shortcut)
    arguments = "$model, $x_train" + ", $y_train" * (context.request.y_train is not None)
    return Problem(
        kind="shortcut",
        severity="notable" if told.may_be_right else limits.severity(shortcut.flip_rate - shortcut.control_rate),
        title=told.title,
        summary=told.summary,
        advice=told.advice,
        index=context.train.places[shortcut.train_index],
        among="train",
        code=context.calls.call("find_shortcuts", arguments, *READING, "domain", "class_names", "max_batches"),
        details=(
            summary.carriers(shortcut),
            f"As a control, the same part of other classes' inputs changes {percent_of(shortcut.control_rate)} of the "
            "answers. That share is taken off.",
            f"Serious where it changes {number(100 * limits.size)}% of the answers or more{told.condition}.",
        ),
        subject=told.subject,
        _shown=tuple(told.shown),
    )


CHECK = Check("shortcut", run, size=0.15, needs=("classes", "train_labels"))
