"""`dxnb.retrain`: train a copy of a model on findings, and measure what that has fixed."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dxnb.backends.base import adapt
from dxnb.core import checks
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.data import batches
from dxnb.data.labelled import Examples
from dxnb.data.sampling import shuffled
from dxnb.evaluate.survival import ball_of
from dxnb.generate.compatibility import check_preprocess, check_width
from dxnb.generate.constraints import Ball
from dxnb.generate.suite import Suite
from dxnb.model import tasks
from dxnb.model.decoding import Decoder
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.model.runner import N_PROBED, ModelRunner, make_runners
from dxnb.repair import encoded_data, fresh_search, training_set
from dxnb.repair.fresh_search import Searcher
from dxnb.repair.holdout import HoldoutScorer
from dxnb.repair.retrain_result import Retraining, Scores
from dxnb.repair.trainable_copy import TrainableCopy
from dxnb.repair.training_set import Given


def retrain(
    model: Model,
    suite: Suite,
    x_train: Any,
    y_train: Any = None,
    *,
    holdout: Any = None,
    sample_weight: Any = None,
    rounds: int = 1,
    epochs: float = 1,
    share: float = 0.5,
    labels: str = "seed",
    n_seeds: int = 1000,
    eps: Any = None,
    search: Searcher | None = None,
    optimizer: Any = None,
    loss: Any = None,
    build: Callable[[], Model] | None = None,
    preprocess: Any = None,
    batch_size: int = 64,
    seed: int = 0,
) -> tuple[Model, Retraining]:
    """Train a copy of the model on a suite's findings, mixed into its training set. Gives the copy and a report.

    The report scores the model before and after, and a control: a copy that trains as long without the findings.

    Args:
        model: It is left as it was.
        suite: From `explore`, `attack` or `sense`. It brings the task, the domain and the search.
        x_train, y_train: In raw units, with labels as `fit` takes them: for several outputs, a dict or list. For
            several inputs, `x_train` may also be as `fit` takes it. A DataFrame or sentences go
            as the suite's seeds did. A dataset is read into memory.
        sample_weight: As `fit` takes it. A dataset holds its own. A finding weighs as much as the mean example.
        holdout: `(x_test, y_test)`, to score on. Those that are in `x_train` or the suite's seeds are left out.
        rounds: After each but the last, the copy is searched again from as many training inputs as the suite had
            seeds, and those findings join the others.
        epochs: For each round, as many batches as so many passes over the training set take.
        share: Of each batch, how much is findings.
        labels: A finding has the label of its "seed", or the one that most of the suite's models "vote" for.
        n_seeds: How many held-out inputs the fresh search and PGD start from.
        eps: For robust accuracy, the L∞ radius of PGD. By default the suite's ball. If it has none, robust accuracy
            is what the fresh search leaves.
        search: A function of `(model, x, y)` that returns a Suite. By default the search that made `suite`.
        optimizer, loss: By default those that the model was compiled with. The rate falls to 0 in each round.
        build: For a model that Keras cannot copy, a function that makes a new one of the same layers.
        preprocess: From raw inputs to the model's, if the search had one.
        batch_size: For training.
        seed: For all that is random.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt. After a whole round, `.partial` holds the copy and the report so far.
    """
    plan = _Plan(
        checks.count("rounds", rounds),
        checks.positive("epochs", epochs),
        checks.positive("share", share),
        checks.count("batch_size", batch_size, least=2),
        checks.count("seed", seed, least=0),
    )
    n_seeds, labels = checks.count("n_seeds", n_seeds), checks.choice("labels", labels, ("seed", "vote"))
    if plan.share >= 1:
        raise Error(f"share={share} leaves no room for the training set. Pass less than 1, such as 0.5.")
    try:
        options = _predict_options(suite, model, preprocess)
        runners, _alive = make_runners(model, preprocess, options.output)
        sets = Given(x_train, y_train, ("x_train", "y_train"), sample_weight), _held_out(holdout)
        suite, train, test, decoder = _read(suite, runners[0], *sets)
        options = options._replace(preprocess=decoder or preprocess)
        domain, notes = training_set.domain_for(suite, train, test)
        raw = train if train.seeds else test
        original = Predictor(model, raw.x, options, raw.names[0])
        check_width(suite._data, task := original.task, "model=")
        original.model_group.labels_of(train)  # To refuse wrong ones now.
        shared = {name: value for name, value in options._asdict().items() if name != "batch_size"}
        shared |= {"seed": seed, "domain": domain}
        own_form = {**shared, "preprocess": preprocess}
        searcher = fresh_search.like(suite, **own_form) if search is None else fresh_search.own(search)
        if decoder and decoder.encoding:
            searcher = fresh_search.from_encoded(searcher, decoder.encoding)
        ball = ball_of(suite) if eps is None else Ball(eps)._fitted(suite._data.space)
        scorer = HoldoutScorer(train, test, suite, original.model_group, searcher, ball, shared, n_seeds)
        scorer.notes += notes
        found = suite._data.findings.inputs, suite.labels if labels == "seed" else _votes(suite, task)
        trainable = TrainableCopy(
            original, train, raw.x, options, optimizer=optimizer, loss=loss, build=build, seed=seed
        )
    except KeyboardInterrupt:
        raise Interrupted(None, "0 rounds") from None
    return _Rounds(plan, trainable, train, scorer, suite, labels).run(found)


@dataclasses.dataclass(frozen=True)
class _Plan:
    """How long to train, and on what share of findings."""

    rounds: int
    epochs: float
    share: float
    batch_size: int
    seed: int


@dataclasses.dataclass
class _Rounds:
    """Alternates training with a fresh search, and then trains the control."""

    plan: _Plan
    trainable: TrainableCopy
    train: Examples
    scorer: HoldoutScorer
    suite: Suite
    labelled_by: str

    def __post_init__(self) -> None:
        self._scores: dict[str, Scores] = {}
        self._n_findings: list[int] = []
        self._n_batches = math.ceil(self.plan.epochs * self.train.n_inputs / self.plan.batch_size)

    def run(self, found: tuple[Array, Array]) -> tuple[Model, Retraining]:
        trainable = self.trainable
        start = retrained = trainable.state()
        try:
            self._score("before")
            for number in range(self.plan.rounds):
                if number:
                    found = self._with_more(found, number)
                trainable.train(self._batches(number, found), self._n_batches, f"Round {number + 1}")
                retrained, self._n_findings = trainable.state(), [*self._n_findings, len(found[0])]
            self._score("after")
            trainable.go_back(start)
            for number in range(self.plan.rounds):
                trainable.train(self._batches(number, None), self._n_batches, f"The control's round {number + 1}")
            self._score("control")
        except KeyboardInterrupt:
            partial = self._result(retrained) if self._n_findings else None
            raise Interrupted(partial, plural(len(self._n_findings), "round")) from None
        return self._result(retrained)

    def _score(self, name: str) -> None:
        self._scores[name] = self.scorer.scores(self.trainable.predictor, name)

    def _result(self, retrained: Any) -> tuple[Model, Retraining]:
        self.trainable.go_back(retrained)
        plan = self.plan
        settings: dict[str, Any] = {"rounds": plan.rounds, "epochs": plan.epochs, "share": plan.share}
        settings |= {
            "batch_size": plan.batch_size,
            "seed": plan.seed,
            **self.scorer.settings,
            "labels": self.labelled_by,
        }
        settings |= {"model": adapt(self.trainable.model).name, "n_batches": self._n_batches}
        return self.trainable.model, Retraining(self._scores, self._n_findings, settings, self.scorer.notes)

    def _batches(self, number: int, found: tuple[Array, Array] | None) -> Iterator[batches.Item]:
        """The control's are the same, but for the places that findings take."""
        plan, train = self.plan, self.train
        order, findings_order = (np.random.default_rng([plan.seed, number, stream]) for stream in range(2))
        rows = shuffled(np.arange(train.n_inputs), plan.batch_size, order)
        if found is None:
            return map(self.trainable.batch, rows)
        x, y = found[0], self.scorer.model_group.in_form_of(train, found[1])
        count = min(max(1, round(plan.share * plan.batch_size)), plan.batch_size - 1)
        chosen = shuffled(np.arange(len(x)), count, findings_order)
        return (self.trainable.mixed(clean, x[at], y[at]) for at, clean in zip(chosen, rows, strict=True))

    def _with_more(self, found: tuple[Array, Array], number: int) -> tuple[Array, Array]:
        """Where the training set is not in raw units, the suite's own seeds are searched again."""
        train, suite = self.train, self.suite
        own = suite._data.findings.seeds, suite.labels
        x, y = (train.x, self.scorer.model_group.head.labels(train.y)) if train.seeds else own
        inside = np.flatnonzero(self.scorer.space.holds(x))
        at = np.sort(np.random.default_rng([self.plan.seed, number, 2]).permutation(inside)[: len(suite.outcomes)])
        more = self.scorer.search(self.trainable.model, x[at], y[at])._data.findings
        return np.concatenate([found[0], more.inputs]), np.concatenate([found[1], more.labels])


def _predict_options(suite: Suite, model: Any, preprocess: Any) -> PredictOptions:
    if not isinstance(suite, Suite):
        raise Error(f"suite={checks.brief(suite)} is not a Suite. Pass what dxnb.explore returned, or search.suite.")
    settings = suite._data.settings
    if settings["method"] == "reach":
        raise Error(
            "suite= comes from dxnb.reach, whose inputs are no failures. Pass one from explore, attack or sense."
        )
    if not len(suite):
        raise Error("suite= holds no findings, so there is nothing to learn from. Search again: its notes say how.")
    check_preprocess(suite._data, [getattr(model, "name", "")], preprocess)
    return PredictOptions(
        preprocess, settings["task"]["name"], settings["task"].get("tolerance"), settings["output"], None
    )


def _read(suite: Suite, runner: ModelRunner, *sets: Given) -> tuple[Suite, Examples, Examples, Decoder | None]:
    """The suite and both sets as arrays that are alike, and what makes the model's inputs of those, if anything."""

    def decoder_for(suite: Suite) -> Decoder | None:
        made = runner.reading(suite._data.encoding, suite._data.findings.inputs[:N_PROBED]).preprocess
        return made if isinstance(made, Decoder) else None

    if suite._data.encoding and decoder_for(suite):
        suite, (train, test) = encoded_data.in_one_encoding(suite, *sets)
    else:
        join = functools.partial(training_set.joined, runner, suite._data.space.shape) if runner.preprocess else None
        train, test = (given.read(join) for given in sets)
    test.scanned()
    return suite, train, test, decoder_for(suite)


def _held_out(holdout: Any) -> Given:
    if batches.is_stream(holdout):
        return Given(holdout, None, ("holdout", "holdout's y"))
    if not isinstance(holdout, tuple | list) or len(holdout) != 2:
        raise Error(
            f"holdout={checks.brief(holdout)} is no pair. Pass (x_test, y_test): data that it was not trained on."
        )
    return Given(holdout[0], holdout[1], ("holdout[0]", "holdout[1]"))


def _votes(suite: Suite, task: tasks.Task) -> Array:
    """Where no answer has a majority, the seed's label stands."""
    said, count = suite.predictions, len(suite.model_names)
    if count < 3:
        raise Error(f"labels='vote' needs three models, and the suite has {count}. Pass labels='seed'.")
    if isinstance(task, tasks.Regress):
        return np.asarray(np.median(said, 1))
    backers = (said[:, :, None] == said[:, None]).sum(2)
    winner = np.take_along_axis(said, backers.argmax(1)[:, None], 1)[:, 0]
    return np.where(2 * backers.max(1) > count, winner, suite.labels)
