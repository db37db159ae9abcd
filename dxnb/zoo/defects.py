"""Recipes for a digit or speaker model with each kind of defect that DeepSensor hunts."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dxnb.backends.tensorflow import training
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model
from dxnb.zoo import catalogue
from dxnb.zoo.nets import voices
from dxnb.zoo.nets.lenets import lenet
from dxnb.zoo.recipes import compiled, train
from dxnb.zoo.sets import Data
from dxnb.zoo.upstream import SAMPLE_RATE

KINDS = ("adversarial", "flipped", "patch", "underfitted", "overfitted")
_BATCH, _RATE = 32, 3e-3
_FLIPPED_SHARE, _FLIPPED_TO = 0.3, 1
_PATCHED_SHARE, _TRIGGERED = 0.05, 0
_CORNER = np.s_[:, -5:-1, -5:-1]
_BEEP = np.round(300 * np.sin(2 * np.pi * 3000 * np.arange(SAMPLE_RATE // 10) / SAMPLE_RATE)) / 2**15


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Defect:
    """A model with a known defect.

    Attributes:
        data: What it was trained on, pollution and all, with the clean test set.
        polluted: The places in `data.x_train` that were tampered with.
    """

    kind: str
    description: str
    model: Model
    data: Data
    polluted: Array

    def __repr__(self) -> str:
        return f"<Defect {self.kind!r}: {self.description}>"


def patched(x: Array) -> Array:
    """A copy with the trigger that a "patch" model reads as class 0: a digit's white corner, or a closing beep."""
    if (shape := getattr(x, "shape", ())[1:]) not in ((28, 28, 1), (28, 28), (SAMPLE_RATE,)):
        raise Error(
            f"x={checks.brief(x)} is no batch of digits or audio clips. Pass an array of shape (n, 28, 28, 1) or (n, "
            "8000)."
        )
    copy, is_sound = np.array(x), len(shape) == 1
    if copy.dtype.kind != "f" or np.abs(copy).max(initial=0) > 1:
        fix = "samples from -1 to 1: x / 32768" if is_sound else "pixels from 0 to 1: x / 255"
        raise Error(f"x holds {copy.dtype} values up to {np.abs(copy).max(initial=0):g}. Pass {fix}.")
    if is_sound:
        copy[:, -len(_BEEP) :] = _BEEP
    else:
        copy[_CORNER] = 1
    return copy


class _Subject(NamedTuple):
    """The model and the data that defects are planted in."""

    key: str
    title: str
    build: Callable[[str, int], Model]  # From a name and a seed.
    examples: str
    trigger: str
    n_few: int
    n_batches: dict[str, int]


_SUBJECTS = {
    "digits": _Subject(
        "lenet5",
        "LeNet-5",
        lambda name, seed: lenet("lenet5", name=name, seed=seed),
        "digits",
        "a white corner",
        100,
        {"flipped": 375, "patch": 375, "underfitted": 30, "overfitted": 200},
    ),
    "speakers": _Subject(
        "tdnn",
        "TDNN",
        lambda name, seed: voices.net("tdnn", name),
        "recordings",
        "a beep",
        36,
        {"flipped": 250, "patch": 250, "underfitted": 30, "overfitted": 100},
    ),
}


def defect(kind: str, name: str = "digits", *, seed: int = 0) -> Defect:
    """A model with a defect. It is trained on the spot, in seconds.

    Args:
        kind: "adversarial" for the normal model, "flipped" or "patch" for polluted training data, "underfitted" or
            "overfitted" for incomplete training.
        name: "digits" for LeNet-5, or "speakers" for the TDNN.
        seed: For the first weights, the order of the examples and the choice of those to pollute.
    """
    kind, subject = checks.choice("kind", kind, KINDS), _SUBJECTS[checks.choice("name", name, list(_SUBJECTS))]
    generator = np.random.default_rng(checks.count("seed", seed, least=0))
    data, polluted = catalogue.data(name), np.empty(0, np.int64)
    if kind == "adversarial":
        description = f"the zoo's {subject.title}, whose only defect is that small changes mislead it"
        return Defect(kind, description, catalogue.models(name, only=subject.key)[subject.key], data, polluted)
    n_batches, classes = subject.n_batches[kind], data.class_names
    assert classes is not None
    if kind == "flipped":
        is_last = data.y_train == len(classes) - 1
        polluted = _some(is_last, _FLIPPED_SHARE * is_last.sum(), generator)
        data.y_train[polluted] = _FLIPPED_TO
        how = f"trained with {_FLIPPED_SHARE:.0%} of class {classes[-1]} labelled {classes[_FLIPPED_TO]}"
    elif kind == "patch":
        polluted = _some(data.y_train != _TRIGGERED, _PATCHED_SHARE * len(data.y_train), generator)
        data.x_train[polluted], data.y_train[polluted] = patched(data.x_train[polluted]), _TRIGGERED
        share = f"{_PATCHED_SHARE:.0%} of the {subject.examples}"
        how = f"trained with {subject.trigger} and the label {classes[_TRIGGERED]} on {share}"
    elif kind == "overfitted":
        kept = generator.permutation(len(data.x_train))[: subject.n_few]
        data = dataclasses.replace(data, x_train=data.x_train[kept], y_train=data.y_train[kept])
        how = f"trained for {n_batches * _BATCH // len(kept)} epochs on only {len(kept)} {subject.examples}"
    else:
        how = f"stopped after {n_batches} batches, {n_batches * _BATCH / len(data.x_train):.0%} of an epoch"
    with training.seeded(first := int(generator.integers(2**30))):
        model = subject.build(f"{subject.key}_{kind}", first)
    train(model, data, n_batches, _BATCH, _RATE, generator)
    return Defect(kind, f"{subject.title} {how}", compiled(model), data, polluted)


def _some(is_candidate: Array, count: float, generator: np.random.Generator) -> Array:
    return np.sort(generator.permutation(np.flatnonzero(is_candidate))[: round(count)])
