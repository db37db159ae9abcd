"""Is the model worse than an earlier version, overall or on a class?"""

import numpy as np

from dxnb.audit.checks.base import Check, Limits
from dxnb.audit.context import READING, Context
from dxnb.audit.problem import Problem, quoted
from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.evaluate.compare import compare
from dxnb.evaluate.comparison import Difference

_WEIGHT_OF_WHOLE = 3  # A loss on all inputs is as grave as one so many times larger on a class.
_MOST_CLASSES, _EXPLAINED = 3, 0.75


def run(context: Context, limits: Limits) -> list[Problem] | str:
    test, options = context.test, context.options(*READING, "tolerance", "domain", "class_names", "batch_size", "seed")
    found = compare(context.request.baseline, context.model, test.x, context.labels(test), **options)
    whole, predicted = found.overall, context.predictions(test)
    assert whole is not None
    worse = found.worse[np.argsort(-predicted.badness[found.worse], kind="stable")]
    # The p-values are two-sided. So the whole spends half of the rate, and the classes share the other half.
    bar = limits.rate / max(1, sum(bool(it.n_worse + it.n_better) for it in found.classes))
    classes = [(at, it) for at, it in enumerate(found.classes) if it.regressed and it.p_value <= bar]
    classes.sort(key=lambda pair: pair[1].new - pair[1].old)
    problems = [
        _problem(context, it, worse[predicted.labels[worse] == at] if context.is_classifier else worse, limits, it.name)
        for at, it in classes
    ]
    problems = [it for rank, it in enumerate(problems) if rank < _MOST_CLASSES or it.severity == "serious"]
    lost = sum(it.n_worse - it.n_better for _, it in classes)
    if whole.regressed and whole.p_value <= limits.rate:
        overall = _problem(context, whole, worse, limits, None)
        is_explained = bool(problems) and lost >= _EXPLAINED * (whole.n_worse - whole.n_better)
        if not is_explained or (overall.severity == "serious" and problems[0].severity != "serious"):
            problems.insert(0, overall)
    if problems:
        return problems
    return f"{_figures(context, whole)}. No loss, overall or on a class, is larger than chance could give."


def _figures(context: Context, it: Difference) -> str:
    measure = "accuracy" if context.judge.has_verdicts else "the average error"
    old, new = (percent_of(at) if context.judge.has_verdicts else number(at) for at in (it.old, it.new))
    return f"From the earlier version to this one, {measure} goes from {old} to {new} on {plural(it.n_inputs, 'test')}"


def _problem(context: Context, it: Difference, rows: Array, limits: Limits, class_name: str | None) -> Problem:
    has_verdicts, weight = context.judge.has_verdicts, _WEIGHT_OF_WHOLE if class_name is None else 1
    loss = it.old - it.new if has_verdicts else (it.new - it.old) / context.error_scale
    subject, least = "all" if class_name is None else f"class {class_name}", limits.size / weight
    which = "" if class_name is None else f"class {quoted(class_name)}"
    figures = _figures(context, it) + (which and f" of {which}")
    test = "McNemar's exact test" if has_verdicts else "Paired randomisation test"
    bar = f"{number(100 * least)} points of accuracy" if has_verdicts else context.told_size(least)
    arguments = "$baseline, $model, $x_test" + ", $y_test" * (context.request.y_test is not None)
    return Problem(
        kind="regression",
        severity=limits.severity(weight * loss),
        title="It is worse than the earlier version" + (which and f" on {which}"),
        summary=f"{figures}: {it.n_worse:,} got worse and {it.n_better:,} better.",
        advice="Find what changed in the training data or the recipe, and keep the earlier version until then.",
        index=context.test.places[rows],
        code=context.calls.call("compare", arguments, *READING, "tolerance", "domain", "class_names", "max_batches"),
        details=(
            f"{test}: p = {number(it.p_value, 2)}.",
            f"Serious from a loss of {bar}.",
        ),
        subject=subject,
        _shown=tuple(context.shown("The earlier version did better on these", context.test, rows)),
    )


CHECK = Check("regression", run, size=0.15, needs=("baseline", "labels"))
