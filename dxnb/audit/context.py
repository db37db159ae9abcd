"""What every check is given: the model, samples of its data, and what has been worked out from them already."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dxnb.audit import sample, slices
from dxnb.audit.calls import MOST_LISTED, Calls
from dxnb.audit.problem import ShownInput
from dxnb.audit.sample import Sample
from dxnb.backends.base import adapt
from dxnb.conditions import text
from dxnb.core import nests
from dxnb.core.arguments import naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import number, percent_of
from dxnb.core.types import Array, Nest
from dxnb.coverage.gaps.reader import FeatureReader
from dxnb.coverage.profile import profile
from dxnb.coverage.profile_result import Profile
from dxnb.data import batches, order
from dxnb.data.reader import Limit
from dxnb.evaluate.evaluation import Evaluation
from dxnb.excitable.explanation.explain import explain
from dxnb.model import tasks
from dxnb.model.predictor import PredictOptions
from dxnb.model.runner import check_alone, make_runners

MOST_TESTS, MOST_TRAINING_INPUTS = 5000, 10000
N_SHOWN = 6  # In a row.
READING = "preprocess", "task", "output"  # The arguments with which every tool reads a model.


class Request(NamedTuple):
    """The arguments of `dxnb.scan`, by their names there."""

    model: Any
    x_test: Any
    y_test: Any = None
    x_train: Any = None
    y_train: Any = None
    baseline: Any = None
    slices: Any = None
    conditions: Any = None
    domain: Domain | None = None
    preprocess: Any = None
    task: str | None = None
    tolerance: float | None = None
    output: str | int | None = None
    class_names: Any = None
    batch_size: int | None = None
    max_batches: int | None = None
    seed: int = 0


class Predictions(NamedTuple):
    """Each array has a row for each row of a sample."""

    outputs: Array  # Logits, or a regressor's values.
    labels: Array  # As the task holds them. Without any, what the model says.
    is_wrong: Array  # All False for a regressor without a tolerance.
    errors: Array  # A regressor's mean absolute error, and otherwise 1 where it is wrong.
    badness: Array  # Higher is more surely wrong.

    @property
    def probabilities(self) -> Array:
        """A classifier's."""
        return np.exp(tasks.log_probabilities(self.outputs))


class Context:
    """Making one checks the arguments against each other."""

    def __init__(self, request: Request, names: Mapping[str, str] | None = None) -> None:
        """`names` has the user's own expression for each argument, for the code that a problem offers."""
        self.request, self.calls = request, Calls(request._asdict(), names or {})
        with naming(x="x_test", y="y_test"):
            runners, (loaded, *_) = make_runners(
                request.model, request.preprocess, request.output, function_inputs=request.x_test
            )
            check_alone(runners)
            self.has_neurons, self.model_name = not runners[0].is_function, runners[0].name
            self.model = loaded if self.has_neurons else request.model
            n_inputs = 1 if runners[0].is_preprocessed else batches.n_inputs_of(loaded)
            limit = Limit(request.max_batches, request.batch_size)
            draw = functools.partial(sample.drawn, limit=limit, n_inputs=n_inputs, seed=request.seed)
            self.test = draw("test", request.x_test, request.y_test, MOST_TESTS)
            self._evaluation = self._evaluated(self.model, request.conditions)
            if request.baseline is not None:  # So that one that cannot be used is refused before the work.
                with naming(model="baseline", models="baseline= and model"):
                    self._evaluated({"baseline": request.baseline, self.model_name: self.model}, None)
        self.slices = slices.checked(request.slices, self.test, is_cut=request.max_batches is not None)
        self.judge, self.drawing = self._evaluation.judge, self._evaluation.drawing
        self.task, self.class_names = self.judge.task, self.judge.class_names
        self._predictions: dict[Sample, Predictions] = {}
        self._features: dict[Sample, Array] = {}
        self._train: Sample | None = None
        if request.x_train is not None:
            with naming(x="x_train", y="y_train"):
                self._train = draw("train", request.x_train, request.y_train, MOST_TRAINING_INPUTS)
                self.judge.outputs(self._train.at(np.arange(1)).inputs, 0)
                self.labels(self._train)

    def _evaluated(self, models: Any, conditions: Any) -> Evaluation:
        request = self.request
        return Evaluation(
            models,
            self.test.x,
            self.test.y,
            PredictOptions(request.preprocess, request.task, request.tolerance, request.output, request.batch_size),
            conditions=conditions,
            domain=request.domain,
            class_names=request.class_names,
            max_batches=None,
            seed=request.seed,
        )

    @property
    def has_train(self) -> bool:
        return self._train is not None

    @property
    def train(self) -> Sample:
        assert self._train is not None, "A check that reads the training set lists that among its needs."
        return self._train

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.task, tasks.Classify)

    @property
    def takes_words(self) -> bool:
        """Are the inputs text, or does the model embed them as it would tokens?"""
        adapter = adapt(self.model) if self.has_neurons else None
        embeds = adapter is not None and any(adapter.is_embedding(leaf.layer) for leaf in adapter.leaves())
        return embeds or text.is_text(self.test.inputs)

    def generator(self, kind: str) -> np.random.Generator:
        """A check's own, so that what it draws does not depend on the other checks."""
        return np.random.default_rng([self.request.seed, *kind.encode()])

    def options(self, *names: str) -> dict[str, Any]:
        """These of the user's arguments, to pass on to a tool. The task and the classes are those that were settled."""
        settled = {**self.request._asdict(), "task": self.task.name, "class_names": self.class_names}
        return {name: settled[name] for name in names}

    def class_name(self, number: int) -> str:
        return self.class_names[number] if self.class_names else str(number)

    def labels(self, of: Sample) -> Array | None:
        """As the task holds them: a classifier's are whole numbers."""
        return None if of.y is None else self.judge.labels(self.judge.own_labels(of.y), len(of))

    def outputs(self, inputs: Nest) -> Array:
        """(inputs, width), of any inputs like a sample's."""
        size = self.judge.batch_size
        starts = range(0, batches.length_of(inputs), size)
        return np.concatenate([self.judge.outputs(batches.sliced(inputs, at, size), at)[:, 0] for at in starts])

    def predictions(self, of: Sample) -> Predictions:
        if of not in self._predictions:
            outputs, labels = self.outputs(of.inputs)[:, None], self.labels(of)
            labels = self.judge.as_labels(outputs) if labels is None else labels
            _, is_right, errors, badness = (part[:, 0] for part in self.judge.verdicts(outputs, labels))
            self._predictions[of] = Predictions(outputs[:, 0], labels, ~is_right, errors, badness)
        return self._predictions[of]

    def features(self, of: Sample) -> Array:
        """(rows, features): the values of the model's last layers, not standardised. It needs neurons."""
        if of not in self._features:
            parts: list[Array] = []
            self._reader.read(self._reader.pairs(of.x), lambda _pair, features, _said: parts.append(features))
            self._features[of] = np.concatenate(parts)
        return self._features[of]

    @functools.cached_property
    def _reader(self) -> FeatureReader:
        options = PredictOptions(tolerance=None, **self.options("preprocess", "task", "output", "batch_size"))
        return FeatureReader(self.model, self.test.x, options, None, None)

    def model_inputs(self, of: Sample) -> Iterator[tuple[Nest]]:
        """Its batches after any `preprocess`, for a tool that takes none."""
        size = self.judge.batch_size
        return ((self.judge.model_inputs(batches.sliced(of.inputs, at, size)),) for at in range(0, len(of), size))

    @functools.cached_property
    def profile(self) -> Profile:
        """Of the training inputs, or without any of the tests."""
        return profile(self.model, self.model_inputs(self._train or self.test))

    @functools.cached_property
    def guess_error(self) -> float:
        """A regressor's mean error on the tests if it always gave their middle value."""
        labels = self.predictions(self.test).labels
        return float(np.abs(labels - np.median(labels, 0)).mean())

    @property
    def error_scale(self) -> float:
        """What a rise of `Predictions.errors` is a share of, so that one size suits every task."""
        return (self.guess_error or 1.0) if isinstance(self.task, tasks.Regress) else 1.0

    def told_size(self, size: float) -> str:
        """Such a share in words."""
        if isinstance(self.task, tasks.Regress):
            return f"{number(100 * size)}% of the error of always giving the middle value"
        return f"{number(100 * size)} points of accuracy"

    def moved(self, before: float, after: float) -> str:
        """Two means of `Predictions.errors` in words: "accuracy goes from 98.0% to 71.5%"."""
        has_labels = self.test.y is not None
        if isinstance(self.task, tasks.Regress):
            if has_labels:
                return f"the average error goes from {number(before)} to {number(after)}"
            return f"the output moves by {number(after)} on average"
        if has_labels:
            return f"accuracy goes from {percent_of(1 - before)} to {percent_of(1 - after)}"
        return f"{percent_of(after)} of the answers change"

    def closer_look(self, of: Sample, rows: Array) -> str:
        """Code that shows where the model looks in the first few of these rows. Without a gradient it gives them."""
        name, places, lines = f"x_{of.among}", of.places[rows], []
        inputs, given = self.calls.rows(name, places), getattr(self.request, name)
        if batches.is_stream(given):
            if nests.is_nested(of.inputs) or order.shuffles(given):  # Its inputs cannot be found again by place.
                inputs += ", max_batches=1" * self._can_explain
            else:
                listed = places[:MOST_LISTED].tolist()
                each = f"(row for it in {inputs} for row in (it[0] if isinstance(it, tuple | list) else it))"
                first = f"list(itertools.islice({each}, {max(listed) + 1}))"
                lines, inputs = ["import itertools", "import numpy as np"], f"np.stack({first})[{listed}]"
        if self._can_explain:
            inputs = self.calls.call(
                "explain", f"$model, {inputs.replace('$', '$$')}", *READING, "domain", "class_names"
            )
        return "\n".join([*lines, inputs])

    @functools.cached_property
    def _can_explain(self) -> bool:
        if not self.has_neurons:
            return False
        try:
            explain(self.model, self.test.at(np.arange(1)).x, steps=1, **self.options(*READING))
        except Error:
            return False
        return True

    def shown(self, group: str, of: Sample, rows: Iterable[int], *, inputs: Nest | None = None) -> list[ShownInput]:
        """The first few of these rows, to draw. `inputs` holds a changed one for each, to show in its place."""
        few = of.at(np.array(list(rows)[:N_SHOWN], np.int64))
        if not len(few):
            return []
        inputs, labels = few.inputs if inputs is None else batches.sliced(inputs, 0, len(few)), self.labels(few)
        outputs, shown = self.outputs(inputs), []
        for row, place in enumerate(few.places.tolist()):
            label, is_wrong = "", False
            if labels is not None:
                label = self.judge.told_label(labels[row])
                is_wrong = not self.judge.verdicts(outputs[row][None, None], labels[row][None]).is_right[0, 0]
            said, drawn = self.told(outputs[row]), self.drawing.shown(inputs, row)
            shown.append(ShownInput(group, of.among, place, label, said, is_wrong, drawn))
        return shown

    def told(self, outputs: Array) -> str:
        """What the model says of one input: "7 (93.0% sure)"."""
        (said,) = self.judge.told(outputs[None])
        if not self.is_classifier or not np.isfinite(outputs).all():
            return said
        sureness = min(np.exp(tasks.log_probabilities(outputs[None])).max(), 0.999)
        return f"{said} ({percent_of(sureness)} sure)"
