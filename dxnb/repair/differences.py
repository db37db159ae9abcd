"""DeepXplore's route to polluted examples: they look like the inputs on which a clean and a polluted model differ."""

import math

import numpy as np

from dxnb.core.arguments import naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.generate import summary
from dxnb.generate.explore import explore
from dxnb.model import tasks
from dxnb.model.predictor import PredictOptions, Predictor
from dxnb.model.tasks import log_probabilities
from dxnb.repair import similarity
from dxnb.repair.pollution_result import Verdict

_N_COMPARED, _N_SEEDS, _N_NEAREST = 10_000, 200, 5


def verdict(
    predictor: Predictor,
    reference: Model,
    x: Array,
    labels: Array,
    options: PredictOptions,
    domain: Domain,
    names: list[str] | None,
    seed: int,
) -> tuple[Verdict, str]:
    """Also a note that says which classes were looked at."""
    if not isinstance(predictor.task, tasks.Classify):
        raise Error(f"reference= is for classifiers, and the task is {predictor.task.name!r}. Leave it out.")
    with naming(model="reference"):
        other = Predictor(reference, x, options)
    if other.task != predictor.task:
        raise Error(
            f"reference= has {other.task.width} outputs, and the model {predictor.task.width}. Pass one of the same "
            "task."
        )
    sample = x[np.random.default_rng(seed).permutation(len(x))[:_N_COMPARED]]
    ours, theirs = predictor.outputs(sample), other.outputs(sample)
    consequence = "so the two models cannot be compared"
    if notes := predictor.notes_on(ours, consequence) + other.notes_on(theirs, consequence):
        raise Error(f"{notes[0]} Leave reference= out, or pass models that work.")
    clean, polluted, is_clean = _leaning(ours, theirs)
    models = {"reference": other.model, "model": predictor.model}
    suite = explore(models, sample[is_clean][:_N_SEEDS], domain=domain, target="model", seed=seed, **options._asdict())
    told = [summary.prediction(np.array(it), names) for it in (clean, polluted)]
    if not len(differences := suite.inputs[(suite.predictions == (clean, polluted)).all(1)]):
        raise Error(
            f"No input was found that reference= reads as {told[0]} and the model as {told[1]}. "
            "Pass a reference that was trained on other, clean data, or leave it out."
        )
    score, candidates = np.full(len(x), -np.inf), np.flatnonzero(labels == polluted)
    if len(candidates):
        alike = np.sort(similarity.between(x[candidates], differences, suite._data.space), 1)
        score[candidates] = alike[:, -_N_NEAREST:].mean(1)
    note = (
        f"The model leans most to {told[1]} where the reference says {told[0]}. The examples labelled {told[1]} are "
        f"ranked against {plural(len(differences), 'such difference')}. This route names suspects even in clean data."
    )
    return Verdict(score, score > _gap(score[candidates]), np.full(len(x), clean)), note


def _leaning(logits: Array, reference: Array) -> tuple[int, int, Array]:
    """The class from which most probability has moved, where to, and which inputs the reference puts in the first."""
    said, moved = reference.argmax(1), np.zeros(2 * logits.shape[1:])
    np.add.at(moved, said, np.exp(log_probabilities(logits)) - np.exp(log_probabilities(reference)))
    np.fill_diagonal(moved, -np.inf)
    moved[np.bincount(said, minlength=len(moved)) == 0] = -np.inf
    clean, polluted = divmod(int(moved.argmax()), len(moved))
    return clean, polluted, said == clean


def _gap(values: Array) -> float:
    """The cut that best parts them into two groups, by Otsu's method."""
    if len(ordered := np.sort(values)) < 2:
        return math.inf
    below = np.arange(1, len(ordered))
    apart = (np.cumsum(ordered - ordered.mean())[:-1]) ** 2 / (below * (len(ordered) - below))
    return float(ordered[apart.argmax()])
