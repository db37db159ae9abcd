"""Is the model surer of its answers than their accuracy bears out?"""

import numpy as np

from dxnb.audit.checks.base import Check, Limits
from dxnb.audit.context import Context
from dxnb.audit.problem import Problem
from dxnb.core.text import number, percent, percent_of

_NOTABLE = 0.03


def run(context: Context, limits: Limits) -> list[Problem] | str:
    from scipy import stats

    test = context.test
    predicted = context.predictions(test)
    with np.errstate(all="ignore"):  # An output that is not finite is wrong, and sure of nothing.
        sureness, is_wrong = np.nan_to_num(predicted.probabilities.max(1)).astype(np.float64), predicted.is_wrong
    excess = float(sureness.mean() - (1 - is_wrong.mean()))
    # If each answer is wrong as often as the model says, the errors have at most this binomial's tail (Hoeffding).
    p_value = stats.binom.sf(is_wrong.sum() - 1, len(test), 1 - sureness.mean())
    figures = (
        f"On average the model is {percent_of(sureness.mean())} sure of its answer, and it is right "
        f"{percent((~is_wrong).sum(), len(test))} of the time."
    )
    if p_value > limits.rate or excess < min(_NOTABLE, limits.size):
        return figures
    rows = np.flatnonzero(is_wrong)[np.argsort(-sureness[is_wrong], kind="stable")]
    problem = Problem(
        kind="overconfident",
        severity=limits.severity(excess),
        title="The model is surer than it should be",
        summary=f"{figures} It is over 90% sure of {(sureness[rows] > 0.9).sum():,} of its {len(rows):,} mistakes.",
        advice="Do not read its scores as chances of being right until they are calibrated on held-out inputs.",
        index=test.places[rows],
        code=context.closer_look(test, rows),
        details=(
            f"Binomial test of the number of mistakes against the model's own confidence: p = {number(p_value, 2)}.",
            f"Serious where the mean confidence is {number(100 * limits.size)} points or more above the accuracy.",
        ),
        _shown=tuple(context.shown("Wrong, and sure of it", test, rows)),
    )
    return [problem]


CHECK = Check("overconfident", run, size=0.25, needs=("labels", "classes"))
