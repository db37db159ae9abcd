"""Which views can look closer at a problem's inputs, each as the values and the code of its magic's line."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from dxnb.audit.changes import is_table
from dxnb.audit.problem import Problem, View
from dxnb.audit.sample import Sample
from dxnb.audit.scanner import Scanner
from dxnb.conditions.conditions import Conditions
from dxnb.core import nests
from dxnb.core.text import plural
from dxnb.coverage.criteria import NC
from dxnb.generate.constraints import Features
from dxnb.model import tasks
from dxnb.notebook.calls import Call

KEPT_INPUTS, KEPT_LABELS = "dxnb_inputs", "dxnb_labels"
_MOST_INPUTS, _MOST_TRIED = 20, 200
_SHARED = "preprocess", "task", "output", "domain", "class_names"


class Given(NamedTuple):
    """An argument, and how it is written in the notebook."""

    value: Any
    source: str


@dataclasses.dataclass(frozen=True)
class Line:
    """A magic's line whose values are at hand, whatever has become of the user's variables."""

    magic: str
    about: str  # Which inputs it is on.
    arguments: list[Given]
    options: dict[str, Given]

    @property
    def call(self) -> Call:
        return Call([it.source for it in self.arguments], {name: it.source for name, it in self.options.items()})

    @property
    def values(self) -> tuple[list[Any], dict[str, Any]]:
        return [it.value for it in self.arguments], {name: it.value for name, it in self.options.items()}

    @property
    def to_keep(self) -> dict[str, Any]:
        """What the code needs and no variable holds: the rows of a dataset, which cannot be indexed."""
        return {it.source: it.value for it in self.arguments if it.source in (KEPT_INPUTS, KEPT_LABELS)}


class CloserLook:
    """At one problem of a scan."""

    def __init__(self, scanner: Scanner, problem: Problem) -> None:
        self._context, self._problem = scanner.context, problem
        self._model = Given(self._context.model, self._context.calls["model"])
        self._inputs = scanner.inputs_of(problem)

    def lines(self) -> dict[View, Line]:
        """Only those views that can say something of its inputs, the best first."""
        if not len(self._inputs):
            return {}
        every: dict[View, Line | None] = {
            "inspector": self._inspector(),
            "stepper": self._stepper(),
            "coverage": self._coverage(),
        }
        ordered = sorted(every.items(), key=lambda pair: pair[0] != self._problem._view)
        return {view: line for view, line in ordered if line is not None}

    def _stepper(self) -> Line | None:
        """A search has nothing to do for an input that fails as it is."""
        context, seeds = self._context, self._still_right()
        if not len(seeds) or (labels := self._labels(seeds)) is None:
            return None
        options = {"constraint": self._constraint(), **self._options(*_SHARED, "tolerance")}
        if isinstance(options["constraint"].value, Features) and not context.has_neurons:
            return None
        if not context.judge.has_verdicts:
            tolerance = f"{context.error_scale:.2g}"
            options["tolerance"] = Given(float(tolerance), tolerance)
        about = f"{self._counted(seeds)} that the model has right"
        return Line("%dnn_explore", about, [self._model, self._rows(seeds), labels], options)

    def _inspector(self) -> Line | None:
        """A step along the gradient is no everyday change, and cannot be taken in text. A search's findings serve."""
        if not self._context.has_neurons:
            return None
        search = self._stepper() if self._problem.kind == "fragile" or not self._is_fractional else None
        if search is not None and "tolerance" not in search.options:  # Which %dnn_excite does not take.
            return dataclasses.replace(search, magic="%dnn_excite", about=f"the findings from {search.about}")
        if not self._is_fractional:
            return None
        few = self._first(self._inputs)
        arguments = [self._model, self._rows(few), *filter(None, [self._labels(few)])]
        return Line("%dnn_excite", self._counted(few), arguments, self._options(*_SHARED))

    def _coverage(self) -> Line | None:
        """Gaps, drift and dead neurons are traits of a whole set, and not of a few inputs."""
        context, kind, calls = self._context, self._problem.kind, self._context.calls
        if not context.has_neurons:
            return None
        few, options = self._first(self._inputs), self._options("domain", "class_names")
        if context.request.preprocess is not None:  # The coverage view takes the model's own inputs.
            if few.source is None:
                return None
            x = Given(context.judge.model_inputs(few.inputs), f"{calls['preprocess']}({self._rows(few).source})")
            return Line("%dnn_cover", self._counted(few), [self._model, x], {})
        if kind in ("gap", "drift"):
            options = {"train": self._whole(context.train), **options, **self._options("max_batches")}
            is_anew = any(it.source is None and len(it) < it.n_all for it in (context.test, context.train))
            about = "the tests beside the training inputs" + " (the scan's samples, numbered anew)" * is_anew
            return Line("%dnn_cover", about, [self._model, self._whole(context.test)], options)
        if kind == "dead_neurons":
            options["criteria"] = Given([NC(0, scaling="none")], "[NC(0, scaling='none')]")
            options |= {"layers": Given("activations", "activations"), **self._options("max_batches")}
            about = "the tests" if self._problem.among == "test" else "the training inputs"
            return Line("%dnn_cover", about, [self._model, self._whole(self._inputs)], options)
        return Line("%dnn_cover", self._counted(few), [self._model, self._rows(few)], options)

    def _still_right(self) -> Sample:
        """The tests have been through the model already. Of the training inputs, only the first few are tried."""
        context, inputs = self._context, self._inputs
        if inputs.among == "test":
            is_wrong = context.predictions(context.test).is_wrong[np.searchsorted(context.test.places, inputs.places)]
        else:
            is_wrong = context.predictions(self._first(inputs, _MOST_TRIED)).is_wrong
        return self._first(inputs.at(np.flatnonzero(~is_wrong)))

    def _constraint(self) -> Given:
        context = self._context
        if context.request.conditions is not None:
            return Given(context.request.conditions, context.calls["conditions"])
        if is_table(context, self._inputs.inputs):
            return Given(Features(), "dxnb.Features()")
        return Given(Conditions(), "dxnb.Conditions()")

    @property
    def _is_fractional(self) -> bool:
        """Pixels count too, whatever their type."""
        parts = [np.asarray(part) for part in nests.flatten(self._first(self._inputs).inputs)]
        return all(part.dtype.kind == "f" or (part.dtype.kind in "iu" and part.ndim > 2) for part in parts)

    def _options(self, *names: str) -> dict[str, Given]:
        given = self._context.request._asdict()
        return {name: Given(given[name], self._context.calls[name]) for name in names if given[name] is not None}

    def _rows(self, few: Sample) -> Given:
        return Given(
            few.x, KEPT_INPUTS if few.source is None else self._context.calls.rows(f"x_{few.among}", few.places)
        )

    def _whole(self, sample: Sample) -> Given:
        """All of an array, so that the view numbers its inputs as the user does. Of a dataset, the scan's sample."""
        name = f"x_{sample.among}"
        given = sample.x if sample.source is None else getattr(self._context.request, name)
        return Given(given, self._context.calls[name])

    def _labels(self, few: Sample) -> Given | None:
        """Without any, a classifier is held to its own answers."""
        context, name = self._context, f"y_{few.among}"
        if few.y is not None:
            is_listed = getattr(context.request, name) is not None
            return Given(few.y, context.calls.rows(name, few.places) if is_listed else KEPT_LABELS)
        if type(context.task) is not tasks.Classify:
            return None
        said = context.predictions(few).labels.tolist()
        return Given(said, repr(said))

    @staticmethod
    def _first(sample: Sample, most: int = _MOST_INPUTS) -> Sample:
        return sample.at(np.arange(min(len(sample), most)))

    @staticmethod
    def _counted(sample: Sample) -> str:
        return plural(len(sample), "test" if sample.among == "test" else "training input")
