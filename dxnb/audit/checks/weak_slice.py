"""Does the model fail much more often on one group of tests?"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from dxnb.audit import guessing, suggestions
from dxnb.audit.checks.base import Check, Limits
from dxnb.audit.context import Context
from dxnb.audit.error_rates import Failures, Rates, failures, p_in_words
from dxnb.audit.parts import digests, parts_of
from dxnb.audit.problem import Problem, quoted
from dxnb.audit.suggestions import Group
from dxnb.core.text import number, percent, plural
from dxnb.core.types import Array

_NOTABLE, _LEAST_RATIO, _MOST_NOTABLE = 0.05, 1.5, 2
_FEWEST_TO_SEARCH = 60


class _Candidate(NamedTuple):
    group: Group
    source: Literal["slices", "class", "range", "region"]
    is_judge: Array  # The tests that may confirm it: those that did not suggest it.
    bar: float  # The p-value that it must reach.

    def rates(self, is_failed: Array, is_left: Array | bool = True) -> Rates:
        is_judge = self.is_judge & is_left
        return Rates.of(self.group.is_member[is_judge], is_failed[is_judge])

    def holds(self, rates: Rates, limits: Limits) -> bool:
        excess = rates.rate - rates.others_rate
        is_large = excess >= limits.size or (excess >= _NOTABLE and rates.rate >= _LEAST_RATIO * rates.others_rate)
        return is_large and rates.p_value <= self.bar


def run(context: Context, limits: Limits) -> list[Problem] | str:
    failed = failures(context)
    candidates = list(_candidates(context, failed.is_failed, limits.rate))
    problems = [_problem(context, it, failed, limits) for it in _confirmed(candidates, failed.is_failed, limits)]
    serious = [*guessing.problems(context, limits.rate), *(it for it in problems if it.severity == "serious")]
    notable = [it for it in problems if it.severity != "serious"]
    own = [it for it in notable if it.subject in context.slices]
    found = [*serious, *own, *[it for it in notable if it.subject not in context.slices][:_MOST_NOTABLE]]
    return found or _sound(context, candidates, failed)


def _candidates(context: Context, is_failed: Array, rate: float) -> Iterator[_Candidate]:
    """The four sources share the rate of false alarms, and so do the groups of each."""
    everyone = np.ones(len(is_failed), bool)
    own = [Group(name, f"in {name!r}", is_member) for name, is_member in context.slices.items()]
    yield from (_Candidate(group, "slices", everyone, rate / 4 / len(own)) for group in own)
    classes = list(_classes(context))
    yield from (_Candidate(group, "class", everyone, rate / 4 / len(classes)) for group in classes)
    if len(is_failed) < _FEWEST_TO_SEARCH or not is_failed.any():
        return
    is_searched = _half(context)
    if _FEWEST_TO_SEARCH // 4 <= is_searched.sum() < len(is_searched):
        ranges = suggestions.ranges(context, is_failed, is_searched)
        yield from (_Candidate(group, "range", ~is_searched, rate / 4 / len(ranges)) for group in ranges)
        regions = suggestions.regions(context, is_failed, is_searched) if context.has_neurons else []
        yield from (_Candidate(group, "region", ~is_searched, rate / 4 / len(regions)) for group in regions)


def _classes(context: Context) -> Iterator[Group]:
    labels = context.predictions(context.test).labels
    for at in range(context.judge.n_classes):
        if (is_member := labels == at if context.is_classifier else labels[:, at]).any():
            yield Group(f"class {context.class_name(at)}", f"of class {quoted(context.class_name(at))}", is_member)


def _half(context: Context) -> Array:
    """A random one. Equal tests go to the same side, or one would confirm what its copy suggested."""
    _, distinct = np.unique(digests(parts_of(context.test.inputs)), return_inverse=True)
    return np.asarray(context.generator("weak_slice").permutation(distinct.max() + 1)[distinct] % 2 == 0)


def _confirmed(candidates: list[_Candidate], is_failed: Array, limits: Limits) -> Iterator[_Candidate]:
    """The user's own that hold, and then those that still hold without the tests of the ones before."""
    holding = [it for it in candidates if it.holds(it.rates(is_failed), limits)]
    holding.sort(key=lambda it: (it.source != "slices", -_evidence(it, is_failed)))
    is_left = np.ones(len(is_failed), bool)
    for each in holding:
        if each.source == "slices" or each.holds(each.rates(is_failed, is_left), limits):
            is_left = is_left & ~each.group.is_member
            yield each


def _evidence(candidate: _Candidate, is_failed: Array) -> float:
    """A region cannot be put into words, so it must fit the failures far better than a group that can."""
    fit = float(np.corrcoef(candidate.group.is_member, is_failed)[0, 1])
    return fit * (0.6 if candidate.source == "region" else 1)


def _problem(context: Context, candidate: _Candidate, failed: Failures, limits: Limits) -> Problem:
    (subject, words, is_member), test = candidate.group, context.test
    predicted = context.predictions(test)
    whole, judged = Rates.of(is_member, failed.is_failed), candidate.rates(failed.is_failed)
    rows = np.flatnonzero(is_member & failed.is_failed)
    rows = rows[np.argsort(-predicted.badness[rows], kind="stable")]
    expected, details = judged.others_rate, [f"Fisher's exact test, one-sided: {p_in_words(judged.p_value)}."]
    if not candidate.is_judge.all():
        details.append(
            f"A search can find such a group by luck, so half of the tests were kept back as a check. In that half "
            f"alone, the model is {failed.words} on {percent(judged.n_failed, judged.n_members)} of the group and on "
            f"{percent(judged.n_others_failed, judged.n_others)} of the others. The test and the size use that half."
        )
    details.append(
        f"Serious where a group's error rate is {number(100 * limits.size)} points or more above the others'."
    )
    if candidate.source == "region" and context.is_classifier:
        # Every model errs where its classes meet, and says there that it is unsure.
        doubt = 1 - predicted.probabilities[is_member & candidate.is_judge].max(1).mean()
        expected, (subject, words) = max(expected, doubt), _named_region(context, is_member)
        details.append("Such a group must also fail that much more often than the model's own confidence implies.")
    return Problem(
        kind="weak_slice",
        severity=limits.severity(judged.rate - expected),
        subject=subject,
        title=f"It fails more often on {'some ' * (candidate.source == 'region')}tests {words}",
        summary=(
            f"The model is {failed.words} on {percent(whole.n_failed, whole.n_members)} of "
            f"{plural(whole.n_members, 'test')} {words}, against {percent(whole.n_others_failed, whole.n_others)} "
            f"of the others{_commonest_answer(context, rows) if candidate.source == 'class' else ''}."
        ),
        advice="Check the labels of these tests. If they are right, train on more inputs like them, or do not rely on "
        "the model for such inputs.",
        index=test.places[rows],
        code=context.closer_look(test, rows),
        details=tuple(details),
        _shown=tuple(context.shown("Its worst mistakes in this group", test, rows)),
    )


def _named_region(context: Context, is_member: Array) -> tuple[str, str]:
    counts = np.bincount(context.predictions(context.test).labels[is_member])
    name = context.class_name(int(counts.argmax()))
    share = "mostly" if counts.max() > counts.sum() / 2 else "most often"
    return f"region of {name}", f"that look alike to it ({share} of class {quoted(name)})"


def _commonest_answer(context: Context, rows: Array) -> str:
    if not context.is_classifier or context.task.width == 2:
        return ""
    outputs = context.predictions(context.test).outputs[rows]
    counts = np.bincount(outputs[np.isfinite(outputs).all(1)].argmax(1), minlength=1)
    answer = quoted(context.class_name(int(counts.argmax())))
    return f"; it takes {counts.max():,} of them for {answer}" * bool(counts.max())


def _sound(context: Context, candidates: list[_Candidate], failed: Failures) -> str:
    count = len(failed.is_failed)
    named = [it.group for it in candidates if it.source in ("slices", "class") and it.group.is_member.any()]
    if not failed.is_failed.any() and context.judge.has_verdicts:
        return f"The model is {failed.words} on none of {plural(count, 'test')}."
    sentence = (
        f"In {plural(count, 'test')}, no group was found on which the model does clearly worse than on the others."
    )
    if not named:
        return sentence
    worst = max(named, key=lambda group: failed.is_failed[group.is_member].mean())
    rates = Rates.of(worst.is_member, failed.is_failed)
    return f"{sentence} At worst, it is {failed.words} on {rates.n_failed:,} of {rates.n_members:,} {worst.words}."


CHECK = Check("weak_slice", run, size=0.3, needs=("labels",))
