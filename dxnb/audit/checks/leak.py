"""Do the tests repeat training inputs, or nearly?"""

import dataclasses

import numpy as np

from dxnb.audit import repeats, sample
from dxnb.audit.checks.base import Check, Limits
from dxnb.audit.context import N_SHOWN, Context
from dxnb.audit.error_rates import Rates, failures, p_in_words
from dxnb.audit.parts import Part, parts_of
from dxnb.audit.problem import Problem, ShownInput
from dxnb.audit.repeats import NONE, Repeats
from dxnb.core.text import number, percent, percent_of, plural
from dxnb.core.types import Array

_FEWEST_NEAR = 0.01  # Of the tests. Fewer near repeats are look-alikes, which any large set has.
_FLATTERY = 0.1  # The share by which the errors must grow without the repeats. One point of accuracy counts too.
_N_SHUFFLED = 500


def run(context: Context, limits: Limits) -> list[Problem] | str:
    test, train = context.test, context.train
    found, n_by_chance, is_table = _repeats(context)
    n_compared = len(train) if train.source is None else train.n_all
    among = f"the {plural(n_compared, 'training input')}" + f" sampled from {train.n_all:,}" * (
        n_compared < train.n_all
    )
    is_repeat = found.twins != NONE
    count, n_exact = int(is_repeat.sum()), int(found.is_exact.sum())
    if not count:
        return f"None of {plural(len(test), 'test')} repeats one of {among}, or nearly does."
    if count - n_exact < min(_FEWEST_NEAR, limits.size) * len(test):
        if not n_exact:
            return f"None of {plural(len(test), 'test')} repeats one of {among}, and only {count:,} came close."
        is_repeat, count = found.is_exact, n_exact
    if count <= 2 * n_by_chance:
        return (
            f"{count:,} of {plural(len(test), 'test')} match a training row, but the table has so few possible rows "
            f"that about {n_by_chance:,.0f} would by chance."
        )
    effect, is_flattered = _effect(context, is_repeat)
    details = [f"The tests were compared with {among}."]
    if test.y is not None and count < len(test):
        p_value = Rates.of(~is_repeat, failures(context).is_failed).p_value
        details.append(f"Fisher's exact test that the other tests fail more often: {p_in_words(p_value)}.")
        if is_table and n_exact < limits.size * len(test):  # Rows may be alike by nature.
            is_flattered = is_flattered and p_value <= limits.rate
    details.append(
        f"Serious where {percent_of(limits.size)} of the tests or more are repeats, and without them the errors grow "
        "by a tenth or the accuracy falls by a point."
    )
    how = "repeat a training input exactly" if n_exact == count else "nearly repeat a training input"
    how = f"repeat a training input, {n_exact:,} exactly and the others nearly" if 0 < n_exact < count else how
    rows = np.flatnonzero(is_repeat)[np.argsort(found.distance[is_repeat], kind="stable")]
    problem = Problem(
        kind="leak",
        severity=limits.severity(count / len(test)) if is_flattered else "notable",
        title="Some tests were also in the training set"
        if n_exact
        else "Some tests are near copies of training inputs",
        summary=f"{count:,} of {plural(len(test), 'test')} ({percent(count, len(test))}) {how}{effect}.",
        advice="Judge the model on the other tests. Split the data again, with each input and its copies on one side.",
        index=test.places[rows],
        code=context.calls.call("find_repeats", "$x_test, $x_train", "domain", "max_batches"),
        details=tuple(details),
        _shown=_pairs(context, rows, found),
    )
    return [problem]


def _repeats(context: Context) -> tuple[Repeats, float, bool]:
    """Also how many of a table's tests would repeat with each column shuffled, and whether it is a table."""
    test, train, domain = context.test, context.train, context.request.domain
    size = repeats.rows_at_a_time(test.inputs)
    matcher = repeats.Matcher((x for _, x in dataclasses.replace(test, source=None).whole(size)), domain)
    if matcher.is_table:
        generator = context.generator("leak")
        matcher.add([_shuffled(it, generator) for it in parts_of(test.at_most(_N_SHUFFLED, generator).inputs, domain)])
    found = matcher.matched(train.whole(size))
    n_by_chance = len(test) * (found.twins[len(test) :] != NONE).mean() if matcher.is_table else 0
    # Shuffling a few rows makes few new ones.
    n_by_chance = n_by_chance if len(test) >= 20 else 0
    return Repeats(*(part[: len(test)] for part in found)), float(n_by_chance), matcher.is_table


def _shuffled(part: Part, generator: np.random.Generator) -> Part:
    return part._replace(values=generator.permuted(part.values, axis=0))


def _effect(context: Context, is_repeat: Array) -> tuple[str, bool]:
    """The end of the summary, and whether the repeats flatter the model. They do unless the labels show otherwise."""
    if is_repeat.all():
        return ", so none is left to judge the model by", True
    if context.test.y is None:
        return "", True
    predicted = context.predictions(context.test)
    if context.judge.has_verdicts:
        errors = predicted.is_wrong
        whole, fair = (percent((~part).sum(), len(part)) for part in (errors, errors[~is_repeat]))
        words = f"; without them the accuracy is {fair}"
    else:
        errors = predicted.errors
        whole, fair = number(errors.mean()), number(errors[~is_repeat].mean())
        words = f"; without them the mean error is {fair}"
    rise = errors[~is_repeat].mean() - errors.mean()
    is_flattered = rise > 0 and (rise >= _FLATTERY * errors.mean() or (context.judge.has_verdicts and rise >= 0.01))
    return words + (" too" if fair == whole else f", not {whole}"), bool(is_flattered)


def _pairs(context: Context, rows: Array, found: Repeats) -> tuple[ShownInput, ...]:
    """Of the commoner kind. They run from the closest to the farthest, so that the reader sees how near that is."""
    are_exact = found.is_exact[rows].mean() >= 0.5
    rows, nearly = rows[found.is_exact[rows] == are_exact], "" if are_exact else "nearly "
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, N_SHOWN).astype(int))]
    train, twins = context.train, []
    for place in found.twins[rows].tolist():
        if train.source is None:
            inputs = train.at(np.searchsorted(train.places, [place])).inputs
        else:
            inputs = sample.taken(train.source, np.array([place]))
        drawn = context.drawing.shown(inputs, 0)
        twins.append(ShownInput(f"The training inputs that they {nearly}repeat", "train", place, "", "", False, drawn))
    return (*context.shown("Tests", context.test, rows), *twins)


CHECK = Check("leak", run, size=0.05, needs=("train",))
