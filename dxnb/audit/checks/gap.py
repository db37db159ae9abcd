"""Do the tests leave out a kind of training input, so that nobody knows how the model does on it?"""

from typing import NamedTuple

import numpy as np

from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.problem import Problem, quoted
from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.coverage.gaps.find import find_gaps
from dxnb.coverage.gaps.region import Region
from dxnb.coverage.gaps.shortfall import LEAST_SHARE, MISSING_SHARE

_SIZE = 0.1
_TOO_COARSE, _MOST_NOTABLE = 0.25, 2


class _Gap(NamedTuple):
    rows: Array  # Of the training sample.
    n_test: int
    expected: float
    p_value: float
    subject: str
    is_class: bool
    about: str  # What sets it apart, in a sentence or none.


def run(context: Context, limits: Limits) -> list[Problem] | str:
    test, train = context.test, context.train
    labels = (context.labels(test), context.labels(train)) if context.is_classifier else (None, None)
    y_test, y_train = (None, None) if labels[0] is None or labels[1] is None else labels
    if context.has_neurons:
        gaps, detectable = _inside(context, y_test, y_train)
        sound = f"The tests cover every common kind of input. One under {percent_of(detectable)} could be missed."
    elif y_test is not None and y_train is not None:
        gaps, detectable, sound = _by_class(context, y_test, y_train), 0, "The tests cover every common class."
    else:
        raise Skipped("It needs the network itself, or else the classes of the tests and of the training inputs.")
    problems = [_problem(context, gap, limits) for gap in gaps if gap.p_value <= limits.rate]
    if not problems and detectable > _TOO_COARSE:
        raise Skipped(f"{plural(len(test), 'test')} and {plural(len(train), 'training input')} are too few to tell.")
    serious, notable = ([it for it in problems if it.severity == kind] for kind in ("serious", "notable"))
    return [*serious, *notable[:_MOST_NOTABLE]] or sound


def _inside(context: Context, y_test: Array | None, y_train: Array | None) -> tuple[list[_Gap], float]:
    options = context.options(*READING, "domain", "class_names", "batch_size", "seed")
    found = find_gaps(context.model, context.test.x, context.train.x, y_test=y_test, y_train=y_train, **options)
    gaps = []
    for it in found.regions:
        is_class = it.whole_class is not None
        subject, about = (f"class {it.whole_class}", "") if is_class else _described(it)
        gaps.append(_Gap(it.train_index, it.n_test, it.expected, it.p_value, subject, is_class, about))
    return gaps, found.detectable


def _described(region: Region) -> tuple[str, str]:
    """A subject, and a sentence or none."""
    if region.columns:
        return f"some values of {next(iter(region.columns))}", f" In these rows {'; '.join(region._statements()[:2])}."
    name, share = next(iter(region.classes.items()), ("", 0))
    if share <= 0.5:
        return "one kind of input", ""
    return f"part of class {name}", f" {'They are all' if share == 1 else 'Most are'} of class {quoted(name)}."


def _by_class(context: Context, y_test: Array, y_train: Array) -> list[_Gap]:
    """The test of `find_gaps`, for a model whose inside cannot be seen."""
    from scipy.stats import binom

    gaps, classes, ratio = [], np.unique(y_train).tolist(), len(y_test) / len(y_train)
    for label in classes:
        rows, n_test = np.flatnonzero(y_train == label), int((y_test == label).sum())
        odds = ratio * (LEAST_SHARE if n_test else 1)
        p_value = min(1, len(classes) * binom.cdf(n_test, n_test + len(rows), odds / (1 + odds)))
        gaps.append(_Gap(rows, n_test, ratio * len(rows), p_value, f"class {context.class_name(label)}", True, ""))
    return sorted(gaps, key=lambda gap: gap.p_value)


def _problem(context: Context, gap: _Gap, limits: Limits) -> Problem:
    train, size = context.train, (gap.expected - gap.n_test) / len(context.test)
    if gap.is_class and gap.n_test <= MISSING_SHARE * gap.expected:
        size = max(size, _SIZE)
    before, is_named, name = gap.subject.partition("class ")
    what = f"{before}class {quoted(name)}" if is_named and before in ("", "part of ") else gap.subject
    kind = what if gap.is_class else "one kind of input"
    arguments = "$model, $x_test, $x_train"
    if context.is_classifier and context.request.y_test is not None and context.request.y_train is not None:
        arguments += ", y_test=$y_test, y_train=$y_train"
    code = context.calls.call("find_gaps", arguments, *READING, "domain", "class_names", "max_batches")
    return Problem(
        kind="gap",
        severity=limits.severity(size),
        title=f"The tests {'hardly cover' if gap.n_test else 'leave out'} {what}",
        summary=(
            f"{kind[0].upper()}{kind[1:]} makes up {percent_of(len(gap.rows) / len(train))} of the training inputs and "
            f"has {plural(gap.n_test, 'test') if gap.n_test else 'no test'}, where about {gap.expected:,.0f} would be "
            f"its share, so the test results say {'little' if gap.n_test else 'nothing'} of it.{gap.about}"
        ),
        advice="Add tests of this kind, or if real inputs are never like these, take them out of the training data.",
        index=train.places[gap.rows],
        among="train",
        code=code if context.has_neurons else context.closer_look(train, gap.rows),
        details=(
            f"Binomial test of so few tests, corrected for the kinds tried: p = {number(gap.p_value, 2)}.",
            f"Serious where {percent_of(limits.size)} of the tests are lacking. A missing class counts as "
            f"{percent_of(_SIZE)} at least.",
        ),
        subject=gap.subject,
        _shown=tuple(context.shown("Training inputs of this kind", train, gap.rows)),
        _view="coverage",
    )


CHECK = Check("gap", run, size=_SIZE, needs=("train",))
