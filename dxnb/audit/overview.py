"""How the model does on its tests as they are."""

import numpy as np

from dxnb.audit.context import Context
from dxnb.audit.result import Overview
from dxnb.core.text import number, percent, plural


def overview(context: Context) -> Overview:
    test = context.test
    predicted, accuracy = context.predictions(test), None
    tests = plural(len(test), "test") + f", drawn at random from {test.n_all:,}" * (len(test) < test.n_all)
    worst = np.argsort(-predicted.badness, kind="stable")
    if test.y is None:
        worst, performance = worst[:0], f"There are no labels for the {tests}, so the model's accuracy is not known."
    elif context.judge.has_verdicts:
        worst = worst[predicted.is_wrong[worst]]
        if context.is_classifier:  # By what the reader is shown of each.
            with np.errstate(all="ignore"):
                worst = worst[np.argsort(-np.nan_to_num(predicted.probabilities[worst].max(1), nan=1), kind="stable")]
        n_right = len(test) - len(worst)
        accuracy = n_right / len(test)
        performance = f"The model is right on {percent(n_right, len(test))} of {tests}."
        if context.is_classifier:
            guessed = percent(np.bincount(predicted.labels).max(), len(test))
            performance += f" Always giving the commonest answer would score {guessed}."
    else:
        guessed = number(context.guess_error)
        performance = (
            f"The model is off by {number(predicted.errors.mean())} on average, on {tests}. "
            f"Always giving the middle value would be off by {guessed}."
        )
    heading = "The mistakes that it is surest of" if context.is_classifier else "The tests that it fails worst"
    return Overview(
        model=context.model_name,
        n_test=len(test),
        n_train=len(context.train) if context.has_train else 0,
        accuracy=accuracy,
        performance=performance,
        mistakes=tuple(context.shown(heading, test, worst)),
        domain=context.drawing.domain,
    )
