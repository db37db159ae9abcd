"""Hold the data of `retrain` against the suite: the same shape, columns and units as its seeds."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dxnb.core import nests
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import infer_domain
from dxnb.data.labelled import Examples
from dxnb.data.seeds import Seeds
from dxnb.generate.suite import Suite
from dxnb.model.runner import N_PROBED, ModelRunner

_MOST_REORDERED = 4  # Arrays, of which every order is tried.
_LEAST_INSIDE = 0.2


class Given(NamedTuple):
    """Labelled inputs as the user passed them, and the names of those arguments."""

    x: Any
    y: Any
    names: tuple[str, str]
    weights: Any = None

    def read(self, join: Callable[[Nest], Array | None] | None = None) -> Examples:
        return Examples.of(self.x, self.y, self.names, sample_weight=self.weights, join=join)


def joined(runner: ModelRunner, shape: tuple[int, ...], inputs: Nest) -> Array | None:
    """The raw inputs behind a model's several, if its `preprocess` only cuts one array into those."""
    parts = nests.flatten(runner.adapter.arranged(inputs))
    if any(part.dtype.kind in "OSU" for part in parts) or sum(part[0].size for part in parts) != np.prod(shape):
        return None
    for ordered in itertools.permutations(parts) if len(parts) <= _MOST_REORDERED else [tuple(parts)]:
        for raw in _concatenations(ordered, shape):
            made = nests.flatten(runner.adapter.arranged(runner.prepared(runner.tensors(raw[:N_PROBED]))))
            if all(_same(one, part[:N_PROBED]) for one, part in zip(made, parts, strict=True)):
                return raw
    return None


def _concatenations(parts: tuple[Array, ...], shape: tuple[int, ...]) -> list[Array]:
    """End to end, and as channels."""
    found = [np.hstack([part.reshape(len(part), -1) for part in parts]).reshape(-1, *shape)]
    if len(shape) > 1 and all(part.shape[1:-1] == shape[:-1] for part in parts):
        found.append(np.concatenate(parts, -1))
    return found


def _same(made: Any, part: Array) -> bool:
    return np.size(made) == part.size and np.allclose(np.ravel(made), part.ravel(), equal_nan=True)


def domain_for(suite: Suite, train: Examples, test: Examples) -> tuple[Domain, list[str]]:
    """The domain of the fresh searches, and a note if that is wider than the suite's."""
    raw = [examples for examples in (train, test) if examples.seeds]
    for examples in raw:
        _check_shape(examples, suite)
    outside = [examples for examples in raw if suite._data.space.holds(examples.x).mean() < 0.5]
    if not outside:
        return suite.domain, []
    # A few seeds span little of each column, so few whole rows lie in a domain that was inferred from them.
    is_inferred = (
        any(note.startswith(infer_domain.INFERRED) for note in suite.notes) and not suite._data.space.image_size
    )
    if is_inferred and not (outside := [it for it in outside if not _is_of_the_scale(it.x, suite)]):
        ends = [
            np.broadcast_to(end, suite._data.space.shape) for end in (suite._data.space.low, suite._data.space.high)
        ]
        domain = infer_domain.inferred(Seeds(np.vstack([ends, *(examples.x for examples in raw)])))
        return domain, [f"The suite's domain came from its seeds alone, so it was widened to {domain}."]
    raise Error(
        f"{outside[0].names[0]} lies mostly outside the suite's {suite.domain}. Pass it in the raw units of the seeds, "
        "or search again with a wider domain=."
    )


def _is_of_the_scale(x: Array, suite: Suite) -> bool:
    """Even two seeds span a third of a column's values, on average. In other units they would span hardly any."""
    varies = np.broadcast_to(suite._data.space.span > 0, suite._data.space.shape)
    return bool((~suite._data.space.is_outside(x))[:, varies].mean() > _LEAST_INSIDE)


def _check_shape(examples: Examples, suite: Suite) -> None:
    name = examples.names[0]
    if examples.x.shape[1:] != suite._data.space.shape:
        raise Error(
            f"{name} holds inputs of shape {examples.x.shape[1:]}, and the suite's findings have "
            f"{suite._data.space.shape}. Pass them as its seeds were."
        )
    if examples.columns and suite._data.feature_names and examples.columns != suite._data.feature_names:
        raise Error(f"{name} has other columns than the suite's seeds, or another order. Pass them as those were.")
