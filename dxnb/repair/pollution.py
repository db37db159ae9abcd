"""`dxnb.find_pollution`: rank the training examples whose labels are likely wrong."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt, xp
from dxnb.core import checks
from dxnb.core.arguments import naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.data import infer_domain
from dxnb.data.labelled import Examples
from dxnb.data.order import check_in_order
from dxnb.data.reader import Limit
from dxnb.model import tasks
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.repair import differences, mislabelling
from dxnb.repair.halves import TRAINING_BATCH, Halves
from dxnb.repair.noise import evidence
from dxnb.repair.pollution_result import Pollution, Verdict
from dxnb.repair.trainable_copy import TrainableCopy

_FEWEST_BATCHES = 400
_LEARNT_BY_HEART = 0.001
_DOUBTED = -3  # Log-odds, or one in twenty. A wrong label that stays in is learnt, and then never found.


def find_pollution(
    model: Model,
    x_train: Any,
    y_train: Any = None,
    *,
    reference: Model | None = None,
    rounds: int = 2,
    epochs: float = 0.5,
    from_scratch: bool = False,
    optimizer: Any = None,
    loss: Any = None,
    build: Callable[[], Model] | None = None,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Pollution:
    """Rank a training set by how likely each label is wrong, and name the suspects.

    A copy of the model trains on without the examples that it doubts, on one half at a time, and judges the other
    half. The suspects end where the model's own mistakes explain the rest, and `notes` says how far to trust them.

    Args:
        model: It was trained on these examples, and is left as it was.
        reference: A classifier that was trained on clean data. With it, DeepXplore's route is taken instead: search
            for inputs on which the two differ, and rank the examples that look most like those.
        rounds: How often to drop the suspects and train on. With 0 the model is only asked, and not copied.
        epochs: For each round, in passes over the examples. A small set gets 400 batches for each.
        from_scratch: Start the copy's trainable weights anew, for a model that knows the wrong labels by heart.
        optimizer, loss, build: As in `dxnb.retrain`.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the ranking of the last whole round in `.partial`.
    """
    rounds, epochs = checks.count("rounds", rounds, least=0), checks.positive("epochs", epochs)
    seed, names = checks.count("seed", seed, least=0), tasks.class_names(class_names)
    for_training = {"from_scratch": checks.flag("from_scratch", from_scratch) or None, "build": build}
    for name, value in (for_training | {"optimizer": optimizer, "loss": loss}).items():
        if value is not None and (reference is not None or not rounds):
            raise Error(f"{name}= is for training a copy, which reference= and rounds=0 do not. Leave it out.")
    result = None
    try:
        check_in_order(x_train, "x_train")
        examples = Examples.of(x_train, y_train, ("x_train", "y_train"), Limit(max_batches, batch_size))
        with naming(x="x_train"):
            domain = infer_domain.settle(domain, examples.scanned())[0]
        options = PredictOptions(preprocess, task, tolerance, output, batch_size)
        predictor = Predictor(model, examples.x, options, "x_train")
        predictor.task.check_names(names)
        labels = predictor.model_group.labels_of(examples)

        def ranked(verdict: Verdict, settings: dict[str, Any], notes: list[str], complete: bool = True) -> Pollution:
            about = {"domain": domain, "class_names": names, "feature_names": examples.columns, "complete": complete}
            settings = {"model": adapt(predictor.model).name, "seed": seed, **settings}
            return Pollution._of(verdict, predictor.task.shown_labels(labels), examples.x, settings, notes, **about)

        if reference is not None:
            verdict, note = differences.verdict(predictor, reference, examples.x, labels, options, domain, names, seed)
            return ranked(verdict, {"method": "differences"}, [note])
        outputs = _usable_outputs(predictor, examples.x)
        asked = _asked(predictor, outputs, labels)
        is_by_heart = predictor.is_wrong(outputs, labels).mean() < _LEARNT_BY_HEART and not from_scratch
        notes = [*[_BY_HEART] * bool(is_by_heart), *predictor.notes_on(outputs, "whose labels it cannot judge")]
        result = ranked(asked.verdict, {"method": "retraining", "rounds": 0}, [*notes, asked.trust], not rounds)
        if not rounds:
            return result
        trainable = TrainableCopy(
            predictor,
            examples,
            examples.x,
            options,
            optimizer=optimizer,
            loss=loss,
            build=build,
            seed=seed,
            from_scratch=from_scratch,
        )
        n_batches = math.ceil(epochs * max(_FEWEST_BATCHES, len(labels) / TRAINING_BATCH))
        halves = Halves(trainable, examples.x, seed)
        for number in range(1, rounds + 1):
            asked = _asked(trainable.predictor, halves.round(number, asked.is_doubted, n_batches), labels)
            settings = {"method": "retraining", "rounds": number, "epochs": epochs, "from_scratch": from_scratch}
            result = ranked(asked.verdict, settings, [*notes, asked.trust], complete=number == rounds)
        return result
    except KeyboardInterrupt:
        raise Interrupted(result, plural(result._settings["rounds"] if result else 0, "round")) from None


_BY_HEART = (
    "The model agreed with nearly every label. Either they are right, or it has learnt the wrong ones by heart: "
    "pass from_scratch=True to tell."
)
_UNTESTED = (
    f"Wrong labels can be told from the model's own mistakes only among {evidence.FEWEST_EXAMPLES} examples or more, "
    "with one label or row of labels each. So any suspect here may be either."
)


def _usable_outputs(predictor: Predictor, x: Array) -> Array:
    outputs = predictor.outputs(x)
    if not np.isfinite(outputs).all(1).any():
        raise Error(f"{predictor.notes_on(outputs, 'so no label can be judged')[0]} Pass a model that works.")
    return outputs


class _Asked(NamedTuple):
    verdict: Verdict
    is_doubted: Array  # Those that the next round leaves out: more than the suspects, since a clean one costs little.
    trust: str


def _asked(predictor: Predictor, outputs: Array, labels: Array) -> _Asked:
    task = predictor.task
    is_wrong, said = predictor.is_wrong(outputs, labels), task.predictions(outputs[:, None])[:, 0]
    found = evidence.weighed(task, outputs, labels)
    if isinstance(task, tasks.Classify):
        score = found.log_odds if found else mislabelling.log_odds(outputs, labels)
        is_suspect, is_doubted = score > 0, (score > _DOUBTED) | (is_wrong if not found else False)
    else:
        as_tensor = predictor.runner.backend.xp.asarray
        loss = xp.to_numpy(task.loss(as_tensor(outputs[:, None]), as_tensor(labels)))[:, 0]
        score = np.nan_to_num(loss, nan=np.inf).astype(np.float64)
        is_suspect, is_doubted = (is_wrong & (found.log_odds > bar if found else True) for bar in (0, _DOUBTED))
    is_doubted = is_doubted | ~np.isfinite(outputs).all(1)
    return _Asked(Verdict(score, is_suspect, said), is_doubted, found.trust(is_suspect) if found else _UNTESTED)
