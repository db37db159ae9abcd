"""A model that does no better than a constant answer is weak on every group, so none stands out."""

import numpy as np

from dxnb.audit.context import Context
from dxnb.audit.error_rates import p_in_words
from dxnb.audit.problem import Problem, quoted
from dxnb.core.text import number, percent, plural
from dxnb.core.types import Array
from dxnb.evaluate.paired_tests import sign_flip

_FEWEST_TESTS = 30
_USEFUL = 0.1  # The share of a constant answer's errors that a model must avoid.


def problems(context: Context, rate: float) -> list[Problem]:
    """One, if the model is not shown to beat the constant, and the tests are enough that it should have been."""
    test, predicted = context.test, context.predictions(context.test)
    if len(test) < _FEWEST_TESTS or (compared := _against_constant(context)) is None:
        return []
    ours, constant, summary = compared
    if ours.mean() <= (1 - _USEFUL) * constant.mean() or np.count_nonzero(constant) < 10:
        return []
    p_value = sign_flip(constant - ours, context.request.seed) / 2 if ours.mean() < constant.mean() else 1
    if p_value <= rate:
        return []
    rows = np.argsort(-predicted.badness, kind="stable")[: np.count_nonzero(ours)]
    problem = Problem(
        kind="weak_slice",
        severity="serious",
        subject="all",
        title="It does no better than always giving the same answer",
        summary=summary,
        advice="Check that the inputs are scaled and the classes numbered as in training. If so, train it further.",
        index=test.places[rows],
        code=context.closer_look(test, rows),
        details=(
            f"Paired randomisation test that the model is the better of the two: {p_in_words(p_value)}.",
            "Serious where that is not significant, and it avoids less than a tenth of the constant answer's errors.",
        ),
        _shown=tuple(context.shown("Its worst mistakes", test, rows)),
    )
    return [problem]


def _against_constant(context: Context) -> tuple[Array, Array, str] | None:
    """The model's error on each test, the best constant's, and both in words."""
    predicted = context.predictions(context.test)
    labels, tests = predicted.labels, plural(len(context.test), "test")
    if context.is_classifier:
        commonest = int(np.bincount(labels).argmax())
        ours, constant = predicted.is_wrong.astype(float), (labels != commonest).astype(float)
        own, guessed = (percent(int((part == 0).sum()), len(part)) for part in (ours, constant))
        answer = quoted(context.class_name(commonest))
        return ours, constant, f"The model is right on {own} of {tests}, and always saying {answer} scores {guessed}."
    if context.task.name != "regress":
        return None
    ours, constant = predicted.errors.astype(float), np.abs(labels - np.median(labels, 0)).mean(1)
    words = f"The model is off by {number(ours.mean())} on average, on {tests}"
    return ours, constant, f"{words}, and always giving the middle value is off by {number(constant.mean())}."
