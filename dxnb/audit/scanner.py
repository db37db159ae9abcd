"""Run the checks one at a time, so that a view can show each one's problems as they arrive."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from dxnb.audit import checks as catalogue
from dxnb.audit.calls import with_setup
from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import Context, Request
from dxnb.audit.overview import overview
from dxnb.audit.problem import QUESTIONS, Problem
from dxnb.audit.result import Outcomes, Scan
from dxnb.audit.sample import Sample
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error, Interrupted, Warning, summarize_error
from dxnb.core.text import plural
from dxnb.data import order

FALSE_ALARMS = 0.05  # Of a whole scan.


class Scanner:
    """It holds the model and the samples, and the results that it gives do not."""

    def __init__(
        self,
        request: Request,
        *,
        serious: Any = None,
        skip: Any = (),
        names: Mapping[str, str] | None = None,
        setup: Mapping[str, str] | None = None,
    ) -> None:
        """`setup` has the lines that make each variable in `names`, where the user has no such variables."""
        self._setup = setup or {}
        self._sizes = {it.kind: it.size for it in catalogue.CHECKS} | _given_sizes(serious)
        unwanted = _kinds("skip", [skip] if isinstance(skip, str) else skip)
        checks.count("seed", request.seed, least=0)
        self.context = Context(request, names)
        self._overview, self._outcomes = overview(self.context), Outcomes([], {}, {}, [])
        self._warnings: list[str] = []
        self._waiting: list[Check] = []
        for check in catalogue.CHECKS:
            if check.kind in unwanted:
                self._outcomes.skipped[check.kind] = f"It was left out with {option('skip')}."
            elif reason := check.lack(self.context):
                self._outcomes.skipped[check.kind] = reason
            else:
                self._waiting.append(check)
        self._rate = FALSE_ALARMS / max(1, len(self._waiting))

    @property
    def waiting(self) -> list[str]:
        """The kinds still to run, the next one first."""
        return [check.kind for check in self._waiting]

    def step(self) -> None:
        """Run the next check. After an interrupt it is still the next."""
        check, outcomes = self._waiting[0], self._outcomes
        try:
            with _noted(self._warnings):
                found = check.run(self.context, Limits(self._rate, self._sizes[check.kind]))
        except Skipped as reason:
            outcomes.skipped[check.kind] = str(reason)
        except Exception as error:
            cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {summarize_error(error)}."
            outcomes.skipped[check.kind] = f"It broke down: {cause}"
            outcomes.failed.append(check.kind)
        else:
            if isinstance(found, str):
                outcomes.sound[check.kind] = found
            else:
                outcomes.problems.extend(dataclasses.replace(it, code=with_setup(it.code, self._setup)) for it in found)
        del self._waiting[0]

    def run(self, show: Callable[["Scanner"], object] | None = None) -> Scan:
        """`show` is called before the first check and after each one."""
        try:
            while True:
                if show:
                    show(self)
                if not self._waiting:
                    return self.result()
                self.step()
        except KeyboardInterrupt:
            partial = self.result()
            raise Interrupted(partial, plural(len(partial.checked), "check")) from None

    def result(self) -> Scan:
        """So far."""
        context = self.context
        settings = {
            "task": context.judge.task_json(),
            "has_labels": context.test.y is not None,
            "output": context.request.output,
            "serious": self._sizes,
            "false_alarms": FALSE_ALARMS,
            "seed": int(context.request.seed),
        }
        return Scan(self._overview, self._outcomes, settings, self._notes(), complete=not self._waiting)

    def inputs_of(self, problem: Problem) -> Sample:
        """Those of a problem's inputs that were sampled, in its order, to open a view on."""
        sample = self.context.test if problem.among == "test" else self.context.train
        places = problem.index[np.isin(problem.index, sample.places)]
        return sample.at(np.searchsorted(sample.places, places))

    def _notes(self) -> list[str]:
        context = self.context
        notes = [*context.judge.notes, *order.notes_on(context.request.x_test, "x_test")]
        notes += order.notes_on(context.request.x_train, "x_train") if context.has_train else []
        if count := int((~np.isfinite(context.predictions(context.test).outputs).all(1)).sum()):
            notes.insert(0, f"The model gives NaN or infinity for {plural(count, 'test')}. Those count as wrong.")
        if context.has_train and len(train := context.train) < train.n_all:
            notes.append(f"Of the {train.n_all:,} training inputs, a random {len(train):,} were used.")
        return list(dict.fromkeys([*notes, *self._warnings]))


@contextlib.contextmanager
def _noted(notes: list[str]) -> Iterator[None]:
    """A tool's warning becomes a note, so that it stays with the result."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Any, category: Any, *others: Any, **named: Any) -> None:
            if issubclass(category, Warning):
                notes.append(str(message))
            else:
                show(message, category, *others, **named)

        warnings.simplefilter("always", Warning)
        warnings.showwarning = note
        yield


def _kinds(name: str, given: Any) -> list[str]:
    kinds = list(given) if isinstance(given, list | tuple | set | frozenset | Mapping) else [given]
    for kind in kinds:
        if not isinstance(kind, str) or kind not in QUESTIONS:
            raise Error(f"{option(name, checks.brief(kind))} names no check. {checks.suggest(str(kind), QUESTIONS)}")
    return kinds


def _given_sizes(serious: Any) -> dict[str, float]:
    if serious is None:
        return {}
    if not isinstance(serious, Mapping):
        raise Error(
            f"{option('serious', checks.brief(serious))} is no dict. Pass a size for each kind of check that you want "
            "to set, such as {'fragile': 0.2}."
        )
    return {kind: checks.number("serious", serious[kind], least=0) for kind in _kinds("serious", serious)}
