"""Do the tests look unlike the training inputs, from inside the model or in a column?"""

import numpy as np

from dxnb.audit import changes, column_shifts
from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.problem import Problem
from dxnb.core.text import number, percent, percent_of, plural, some
from dxnb.core.types import Array
from dxnb.coverage.surprise.measure import surprise
from dxnb.data import batches
from dxnb.model import tasks

_FEWEST_TRAINING_INPUTS, _FEWEST_OTHERS = 200, 30
_NOTABLE, _NOTABLE_SHIFT, _HARMLESS = 0.05, 0.1, 0.05


def run(context: Context, limits: Limits) -> list[Problem] | str:
    has_columns = hasattr(context.test.inputs, "columns") or not context.takes_words
    looks = [*[_by_column] * has_columns, *[_from_inside] * context.has_neurons]
    if not looks:
        raise Skipped("For text, it looks inside the model. Pass the network itself, not a function.")
    if len(context.train) < _FEWEST_TRAINING_INPUTS:
        raise Skipped(f"It needs {_FEWEST_TRAINING_INPUTS} training inputs. Pass more.")
    found = [look(context, limits._replace(rate=limits.rate / len(looks))) for look in looks]
    problems = sorted((it for it in found if isinstance(it, Problem)), key=lambda it: it.severity != "serious")
    return problems[:1] or " ".join(map(str, found))


def _by_column(context: Context, limits: Limits) -> Problem | str:
    test = context.test
    shifts = column_shifts.shifts(test, context.train, context.request.domain)
    shifts = [it for it in shifts if it.p_value <= limits.rate and it.excess >= min(_NOTABLE_SHIFT, limits.size)]
    if not shifts:
        what = "columns" if changes.is_table(context, test.inputs) else "overall level and fine detail"
        return f"In their {what}, the tests are much like the training inputs."
    worst, others = shifts[0], [it.column for it in shifts[1:]]
    figures = (
        f"{worst.column[0].upper()}{worst.column[1:]} {worst.words} in {percent_of(worst.in_test.mean())} of the "
        f"tests, and in {percent_of(worst.train_share)} of the training inputs."
    )
    rows = np.flatnonzero(worst.in_test)
    rows = rows[np.argsort(-context.predictions(test).badness[rows], kind="stable")]
    details = [f"Kolmogorov-Smirnov test, corrected for the columns: p ≤ {number(worst.p_value, 2)}."]
    details += [f"These differ too: {some(others)}."] * bool(others)
    return _problem(context, limits, figures, rows, worst.excess, details, context.closer_look(test, rows))


def _from_inside(context: Context, limits: Limits) -> Problem | str:
    test, knowledge = context.test, context.profile._knowledge
    if not (knowledge and knowledge.reference):
        raise Skipped("The model hardly tells the training inputs apart. Check its weights, and their scale.")
    found = surprise(context.model, context.model_inputs(test), profile=context.profile)
    count = int(found.unfamiliar.sum())
    figures = (
        f"{count:,} of {plural(len(test), 'test')} ({percent(count, len(test))}) look unlike the training inputs to "
        f"the model, where about {number(100 * found.rate)}% is usual."
    )
    if found.p_value > limits.rate or found.share < min(_NOTABLE, limits.size):
        return figures
    rows = np.argsort(-found.scores, kind="stable")[:count]
    details = [
        f"Precedence test against held-out training inputs: p = {number(found.p_value, 2)}.",
        f"Layer {found.layer} noticed the most.",
    ]
    return _problem(context, limits, figures, rows, found.share, details, _code(context))


def _problem(
    context: Context, limits: Limits, figures: str, rows: Array, share: float, details: list[str], code: str
) -> Problem:
    test, train = context.test, context.train
    cost, is_harmless = _cost(context, rows)
    usual = context.generator("drift").permutation(len(train))
    return Problem(
        kind="drift",
        severity="notable" if is_harmless else limits.severity(share),
        title="The tests are unlike what the model was trained on",
        summary=figures + cost,
        advice=(
            "Check that the tests are scaled and encoded as the training inputs were. If they are, and real inputs "
            "look like them, add their like to the training data."
        ),
        index=test.places[rows],
        code=code,
        details=(
            *details,
            f"Serious where {percent_of(limits.size)} of the tests differ, unless that costs less than "
            f"{context.told_size(_HARMLESS)}.",
        ),
        _shown=(*context.shown("Such tests", test, rows), *context.shown("Training inputs, to compare", train, usual)),
        _view="coverage",
    )


def _cost(context: Context, rows: Array) -> tuple[str, bool]:
    """How the model does on those tests, and whether that is known to be nearly as well as elsewhere."""
    errors = context.predictions(context.test).errors
    others, which = np.delete(errors, rows), "the other tests"
    if len(others) < _FEWEST_OTHERS and context.train.y is not None:
        others, which = context.predictions(context.train).errors, "the training inputs"
    if context.test.y is None or len(others) < _FEWEST_OTHERS:
        return "", False
    here, elsewhere = errors[rows].mean(), others.mean()
    if isinstance(context.task, tasks.Regress):
        told = f"is off by {number(here)} on those tests, and by {number(elsewhere)} on"
    else:
        told = f"is right on {percent_of(1 - here)} of those tests, and on {percent_of(1 - elsewhere)} of"
    return f" The model {told} {which}.", bool(here - elsewhere < _HARMLESS * context.error_scale)


def _code(context: Context) -> str:
    """`surprise` takes the model's own inputs, and a dataset cannot be handed to `preprocess`."""
    request, calls = context.request, context.calls
    if request.preprocess is None:
        learnt = calls.call("profile", "$model, $x_train", "max_batches").replace("$", "$$")
        return calls.call("surprise", f"$model, $x_test, profile={learnt}", "domain", "max_batches")
    if batches.is_stream(request.x_test) or batches.is_stream(request.x_train):
        return calls.call("find_gaps", "$model, $x_train, $x_test", *READING, "domain", "max_batches")
    return calls.call("surprise", "$model, $preprocess($x_test), profile=dxnb.profile($model, $preprocess($x_train))")


CHECK = Check("drift", run, size=0.25, needs=("train",))
