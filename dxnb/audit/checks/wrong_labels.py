"""Are training labels wrong, beyond what the model's own mistakes explain?"""

import numpy as np

from dxnb.audit import label_blocks
from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.error_rates import Rates, p_in_words
from dxnb.audit.parts import parts_of
from dxnb.audit.problem import Problem, quoted
from dxnb.core.text import number, percent, percent_of, plural
from dxnb.core.types import Array
from dxnb.repair.noise import blocks, evidence
from dxnb.repair.noise.blocks import Block
from dxnb.repair.noise.evidence import FEWEST_EXAMPLES, Evidence
from dxnb.repair.noise.mixture import ENOUGH_GAIN

_MOST_BLOCKS, _FEWEST_SUSPECTS, _BY_HEART = 3, 5, 0.002
_ADVICE = "Look at the suspects, correct or drop those that are wrong, and train again."


def run(context: Context, limits: Limits) -> list[Problem] | str:
    train, predicted = context.train, context.predictions(context.train)
    found = evidence.weighed(context.task, predicted.outputs, predicted.labels, limits.rate / 2)
    if found is None:
        raise Skipped(f"It needs {FEWEST_EXAMPLES} training inputs or more, with one label or row of labels each.")
    found = label_blocks.with_those_that_tests_show(context, found, limits.rate / 2)
    problems = [_block(context, block, found, limits) for block in found.blocks if (block.log_odds > 0).any()]
    problems, is_left = problems[:_MOST_BLOCKS], np.ones(len(train), bool)
    for problem in problems:
        is_left &= ~np.isin(train.places, problem.index)
    if (is_left & (found.log_odds > 0)).sum() >= _FEWEST_SUSPECTS and found.has_strays:
        problems.append(_scattered(context, is_left, found, limits))
    if problems:
        return problems
    labels = plural(len(train), "training label")
    if not context.judge.has_verdicts:
        return f"No sign of wrong labels was found among {labels}: the model's errors on them look ordinary."
    agreement = f"The model agrees with {percent((~predicted.is_wrong).sum(), len(train))} of {labels}"
    if predicted.is_wrong.mean() < _BY_HEART:
        return f"{agreement}. It would too if it knew wrong ones by heart, which only training a new copy can tell."
    return f"{agreement}. Where it disagrees, that looks like its own ordinary mistakes, not like wrong labels."


def _block(context: Context, block: Block, found: Evidence, limits: Limits) -> Problem:
    names = context.class_name(block.true), context.class_name(block.given)
    true, given = map(quoted, names)
    rows, n_wrong = block.rows[block.log_odds > 0], found.chances[block.rows].sum()
    share = n_wrong / (n_wrong + (context.predictions(context.train).labels == block.true).sum())
    in_window = [
        blocks.inside(it.outputs[it.labels == block.given], block.true, block.given, block.window)
        for it in map(context.predictions, (context.train, context.test))
    ]
    return _problem(
        context,
        found,
        rows,
        limits,
        share,
        in_window,
        subject=" as ".join(names),
        title=f"Training inputs of class {true} are labelled {given}",
        figures=f"{plural(len(rows), 'training input')} labelled {given} look like class {true} to the model, and "
        f"about {percent_of(share)} of that class may have this label",
        test=f"{block.test}, corrected for the pairs of classes: {p_in_words(block.p_value)}.",
    )


def _scattered(context: Context, is_left: Array, found: Evidence, limits: Limits) -> Problem:
    rows, count = np.flatnonzero(is_left & (found.log_odds > 0)), len(context.train)
    share, badness = found.chances[is_left].sum() / count, context.predictions(context.train).badness
    as_far = [context.predictions(of).badness >= np.median(badness[rows]) for of in (context.train, context.test)]
    return _problem(
        context,
        found,
        rows,
        limits,
        share,
        as_far,
        subject="",
        title="Some training labels seem wrong",
        figures=f"About {percent_of(share)} of {plural(count, 'training label')} seem wrong, and the model can point "
        f"to {len(rows):,} suspects",
        test="Allowing for labels that are wrong at random raises the labels' log-likelihood by "
        f"{number(found.gain)}, and {ENOUGH_GAIN} counts.",
    )


def _problem(
    context: Context,
    found: Evidence,
    rows: Array,
    limits: Limits,
    share: float,
    is_odd: list[Array],
    *,
    subject: str,
    title: str,
    figures: str,
    test: str,
) -> Problem:
    """`is_odd` marks, among comparable training inputs and then tests, those with such a label."""
    train, rows = context.train, rows[np.argsort(-found.log_odds[rows], kind="stable")]
    severity, advice = limits.severity(share), _ADVICE
    details = [test, f"Serious where {percent_of(limits.size)} of all labels, or of one class's, seem wrong."]
    details.append("The estimate of how many suspects are wrong can run high for a weak model.")
    rates = Rates(int(is_odd[0].sum()), len(is_odd[0]), int(is_odd[1].sum()), len(is_odd[1]))
    if context.test.y is not None and rates.p_value <= limits.rate:
        details.append(f"The tests have far fewer such labels: {p_in_words(rates.p_value)} by Fisher's exact test.")
    elif _may_be_chance(context):
        severity, advice = "notable", f"{_ADVICE} They may be right, if the inputs do not settle the outcome."
        details.append("For a table or a regressor, the tests must also have significantly fewer such labels.")
    trust = percent_of(min(found.chances[rows].mean(), 0.99))
    return Problem(
        kind="wrong_labels",
        severity=severity,
        subject=subject,
        title=title,
        summary=f"{figures}; by the model's own estimate, {trust} of the suspects are wrong.",
        advice=advice,
        index=train.places[rows],
        among="train",
        code=_code(context, rows),
        details=tuple(details),
        # The model's answer is not to be marked as a mistake where the label is in doubt.
        _shown=tuple(it._replace(is_wrong=False) for it in context.shown("The likeliest suspects", train, rows)),
    )


def _may_be_chance(context: Context) -> bool:
    """A person can label a picture, a sound or a text. A row's outcome may hang on what is in no column."""
    first = parts_of(context.train.at(np.arange(1)).inputs, context.request.domain)
    return context.task.name == "regress" or any(part.kind == "table" for part in first)


def _code(context: Context, rows: Array) -> str:
    """`find_pollution` ranks the whole set. It takes a network and one array of numbers."""
    train = context.train
    is_numeric = getattr(train.inputs, "ndim", 0) > 1 and np.asarray(train.at(rows[:1]).inputs).dtype.kind in "biuf"
    if not (context.has_neurons and context.judge.has_verdicts and is_numeric and train.source is not None):
        return context.closer_look(train, rows)
    options = *READING, "tolerance", "domain", "class_names", "max_batches"
    return context.calls.call("find_pollution", "$model, $x_train, $y_train, rounds=0", *options)


CHECK = Check("wrong_labels", run, size=0.03, needs=("train_labels",))
