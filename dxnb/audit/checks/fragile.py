"""Does one small change of the kind that real inputs undergo cost the model much?"""

import numpy as np

from dxnb.audit import changes
from dxnb.audit.checks.base import Check, Limits
from dxnb.audit.context import Context
from dxnb.audit.problem import Problem
from dxnb.audit.sample import taken
from dxnb.core.text import number, plural
from dxnb.evaluate import paired_tests

_MOST_TESTS, _NOTABLE = 1000, 0.05


def run(context: Context, limits: Limits) -> list[Problem] | str:
    rows = np.sort(context.generator("fragile").permutation(len(context.test))[:_MOST_TESTS])
    test, predicted = context.test.at(rows), context.predictions(context.test)
    before, worst, means = predicted.errors[rows], None, {}
    for change in changes.each(context, test):
        errors = context.judge.verdicts(context.outputs(change.inputs)[:, None], predicted.labels[rows]).errors[:, 0]
        means[change.told] = errors.mean()
        if worst is None or errors.mean() > worst[1].mean():
            worst = change, errors
    assert worst is not None
    change, after = worst
    with np.errstate(invalid="ignore"):  # An output that is not finite has an infinite error.
        harm = np.nan_to_num(after - before, posinf=context.error_scale, neginf=0)
    tests = f"a random {len(test):,} of the tests" if len(test) < len(context.test) else plural(len(test), "test")
    size, p_value = harm.mean() / context.error_scale, min(1, len(means) * paired_tests.sign_flip(harm, 0) / 2)
    if p_value > limits.rate or size < min(_NOTABLE, limits.size):
        cost = f"at most {context.told_size(np.ceil(1000 * size) / 1000)}" if size > 0 else "nothing"
        return (
            f"Tried on {tests}, one at a time: {'; '.join(means)}. That cost {cost}. A search for each input's worst "
            "case would find more."
        )
    broken = np.lexsort((predicted.badness[rows], -harm))[: (harm > 0).sum()]
    others = [f"With {told}, {context.moved(before.mean(), mean)}." for told, mean in means.items()]
    problem = Problem(
        kind="fragile",
        severity=limits.severity(size),
        title="A small change to the input misleads the model",
        summary=f"With {change.told}, {context.moved(before.mean(), after.mean())}, on {tests}.",
        advice="If real inputs can vary so, add such changes to the training data and train again.",
        index=test.places[broken],
        code=change.code,
        details=(
            f"Paired randomisation test, corrected for {plural(len(means), 'change')}: p = {number(p_value, 2)}.",
            f"Serious where one change costs {context.told_size(limits.size)} or more.",
            *others * (len(others) > 1),
        ),
        _shown=(
            *context.shown("As they are", test, broken),
            *context.shown("The same, changed so", test, broken, inputs=taken(change.inputs, broken)),
        ),
        _view="stepper",
    )
    return [problem]


CHECK = Check("fragile", run, size=0.3)
