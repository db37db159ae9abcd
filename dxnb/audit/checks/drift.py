"""Do the tests look unlike the training inputs, from inside the model?"""

import numpy as np

from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.problem import Problem
from dxnb.core.text import number, percent, percent_of, plural
from dxnb.core.types import Array
from dxnb.coverage.surprise.measure import surprise
from dxnb.data import batches
from dxnb.model import tasks

_FEWEST_TRAINING_INPUTS, _FEWEST_OTHERS = 200, 30
_NOTABLE, _HARMLESS = 0.05, 0.05


def run(context: Context, limits: Limits) -> list[Problem] | str:
    test, train = context.test, context.train
    knowledge = context.profile._knowledge
    if len(train) < _FEWEST_TRAINING_INPUTS or not (knowledge and knowledge.reference):
        raise Skipped(f"It needs {_FEWEST_TRAINING_INPUTS} training inputs that the model tells apart. Pass more.")
    found = surprise(context.model, context.model_inputs(test), profile=context.profile)
    count = int(found.unfamiliar.sum())
    figures = (
        f"{count:,} of {plural(len(test), 'test')} ({percent(count, len(test))}) look unlike the training inputs to "
        f"the model, where about {number(100 * found.rate)}% is usual."
    )
    if found.p_value > limits.rate or found.share < min(_NOTABLE, limits.size):
        return figures
    rows = np.argsort(-found.scores, kind="stable")[:count]
    cost, is_harmless = _cost(context, found.unfamiliar)
    problem = Problem(
        kind="drift",
        severity="notable" if is_harmless else limits.severity(found.share),
        title="The tests are unlike what the model was trained on",
        summary=figures + cost,
        advice=(
            "Check that the tests are scaled and encoded as the training inputs were. If they are, and real inputs "
            "look like them, add their like to the training data."
        ),
        index=test.places[rows],
        code=_code(context),
        details=(
            f"Precedence test against held-out training inputs: p = {number(found.p_value, 2)}.",
            f"Layer {found.layer} noticed the most.",
            f"Serious where {percent_of(limits.size)} of the tests are unfamiliar, unless they cost less than "
            f"{context.told_size(_HARMLESS)}.",
        ),
        _shown=(
            *context.shown("The least familiar tests", test, rows),
            *context.shown(
                "Training inputs, for comparison", train, context.generator("drift").permutation(len(train))
            ),
        ),
        _view="coverage",
    )
    return [problem]


def _cost(context: Context, is_unfamiliar: Array) -> tuple[str, bool]:
    """How the model does on those tests, and whether that is known to be nearly as well as on the others."""
    if context.test.y is None or np.count_nonzero(~is_unfamiliar) < _FEWEST_OTHERS:
        return "", False
    errors = context.predictions(context.test).errors
    here, elsewhere = errors[is_unfamiliar].mean(), errors[~is_unfamiliar].mean()
    if isinstance(context.task, tasks.Regress):
        told = f" The model is off by {number(here)} on them, and by {number(elsewhere)} on the others."
    else:
        told = (
            f" The model is right on {percent_of(1 - here)} of them, and on {percent_of(1 - elsewhere)} of the others."
        )
    return told, bool(here - elsewhere < _HARMLESS * context.error_scale)


def _code(context: Context) -> str:
    """`surprise` takes the model's own inputs, and a dataset cannot be handed to `preprocess`."""
    request, calls = context.request, context.calls
    if request.preprocess is None:
        learnt = calls.call("profile", "$model, $x_train", "max_batches").replace("$", "$$")
        return calls.call("surprise", f"$model, $x_test, profile={learnt}", "domain", "max_batches")
    if batches.is_stream(request.x_test) or batches.is_stream(request.x_train):
        return calls.call("find_gaps", "$model, $x_train, $x_test", *READING, "domain", "max_batches")
    return calls.call("surprise", "$model, $preprocess($x_test), profile=dxnb.profile($model, $preprocess($x_train))")


CHECK = Check("drift", run, size=0.25, needs=("neurons", "train"))
