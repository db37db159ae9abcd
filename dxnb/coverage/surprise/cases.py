"""The oddest inputs, each beside the training inputs most like it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dxnb.core.types import Array
from dxnb.coverage.surprise import rows
from dxnb.store import archive

N_CASES, N_NEIGHBOURS = 8, 3


class Neighbour(NamedTuple):
    """A training input, with its row in the training set."""

    index: int  # type: ignore[assignment]
    x: Array


class Case(NamedTuple):
    """One of the oddest inputs. `x` is None where it could not be read again."""

    index: int  # type: ignore[assignment]
    score: float
    unfamiliar: bool
    layer: str
    x: Array | None
    neighbours: list[Neighbour]


class Candidate(NamedTuple):
    """An input that may yet be among the oddest."""

    place: int
    score: float
    features: Array
    x: Array | None


class Examples(NamedTuple):
    """Some of the training inputs, with their rows in the training set and their features."""

    places: Array
    features: Array
    inputs: list[Array]

    def nearest(self, features: Array) -> list[list[Neighbour]]:
        """By the cosine of centred features in each layer. Later layers, which say more of meaning, count for more."""
        sound = np.flatnonzero(np.isfinite(self.features).all((1, 2)))
        if not len(sound):
            return [[] for _ in features]
        centre = self.features[sound].mean(0, dtype=np.float64)
        likeness = _directions(features - centre) @ _directions(self.features[sound] - centre).T
        best = sound[np.argsort(-likeness, axis=1, kind="stable")[:, :N_NEIGHBOURS]]
        return [
            [Neighbour(int(self.places[at]), self.inputs[at]) for at in chosen] if np.isfinite(own).all() else []
            for own, chosen in zip(features, best, strict=True)
        ]

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = rows.stored(self.inputs)
        return header, {**arrays, "places": self.places, "features": self.features}

    @classmethod
    def restore(cls, saved: archive.Archive, header: Mapping[str, Any], shape: tuple[int, ...]) -> "Examples":
        """`shape` is that of one input's features."""
        inputs = rows.restored(saved, header)
        places = saved.array("places", np.int64, (len(inputs),))
        return cls(places, saved.array("features", np.float32, (len(inputs), *shape)), inputs)


def _directions(features: Array) -> Array:
    features = np.nan_to_num(features, posinf=0, neginf=0)
    lengths = np.linalg.norm(features, axis=2, keepdims=True)
    depths = np.arange(1, 1 + features.shape[1])[:, None]
    return np.asarray(depths * features / np.where(lengths > 0, lengths, 1)).reshape(len(features), -1)


def highest(scores: Array) -> Array:
    """The places of the oddest, oddest first. Ties go to the earlier."""
    return np.argsort(-scores, kind="stable")[:N_CASES]


def oddest(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda it: (-it.score, it.place))[:N_CASES]


def candidates(first: int, places: Array, scores: Array, features: Array, inputs: list[Array]) -> list[Candidate]:
    """Of the inputs at `places`, counted from `first`. `inputs` is empty where they cannot be shown."""
    return [
        Candidate(first + int(place), float(scores[at]), features[at].copy(), inputs[at] if inputs else None)
        for at, place in enumerate(places)
    ]
