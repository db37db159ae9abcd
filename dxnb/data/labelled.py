"""Labelled inputs that are read many times, in any order."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from dxnb.core import nests
from dxnb.core.arguments import argument, naming, option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import batches, collecting, order
from dxnb.data.labels import arrays_for_each
from dxnb.data.reader import Limit
from dxnb.data.seeds import Seeds


class Examples(NamedTuple):
    """An array is left where it lies. A dataset is read into memory."""

    x: Nest  # One array in raw units, or if `seeds` is None, the several that the model takes.
    y: Nest  # As the user gave them, which is how the loss takes them.
    sample_weight: Nest | None
    names: tuple[str, str]  # Of the arguments that gave `x` and `y`.
    seeds: Seeds | None  # The inputs, already scanned.
    notes: list[str]

    @property
    def columns(self) -> list[str] | None:
        return self.seeds.feature_names if self.seeds else None

    @property
    def n_inputs(self) -> int:
        return batches.length_of(self.x)

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        names: tuple[str, str],
        limit: Limit | None = None,
        *,
        sample_weight: Any = None,
        join: Callable[[Nest], Array | None] | None = None,
    ) -> "Examples":
        """With `join`, several arrays are taken too. It gives the raw inputs that they stand for, if it can."""
        with naming(x=names[0], y=names[1]):
            if sample_weight is not None and batches.is_stream(x):
                raise Error(
                    f"{argument('x')} is a dataset, so sample_weight= does not go with it. Have it give (x, y, "
                    "weights)."
                )
            inputs, y, own_weights = collecting.collected(x, y, limit)
            seeds = None
            if join and len(nests.flatten(inputs)) > 1:
                batches.common_length(inputs)
                inputs = nests.map_structure(functools.partial(batches.in_memory, as_column=False), inputs)
                if (raw := join(inputs)) is not None:
                    seeds = Seeds(raw)
            else:
                seeds = Seeds(inputs)
            inputs = seeds.rows(0, seeds.count) if seeds else inputs
            if y is None:
                raise Error(f"{option('y', None)}, and the inputs come with no labels. Pass one for each.")
            count, weights = batches.length_of(inputs), own_weights if sample_weight is None else sample_weight
            labels = arrays_for_each("y", y, count)
            weights = None if weights is None else arrays_for_each("sample_weight", weights, count)
        return cls(inputs, labels, weights, names, seeds, order.notes_on(x, names[0]))

    def scanned(self) -> Seeds:
        if self.seeds is None:
            raise Error(
                f"{self.names[0]} holds several arrays, and a search starts from one. Pass it as the suite's seeds "
                f"were: the one array from which {option('preprocess')} makes the model's inputs."
            )
        return self.seeds

    def at(self, rows: Array) -> batches.Item:
        def taken(nest: Nest | None) -> Nest | None:
            return None if nest is None else nests.map_structure(lambda part: part[rows], nest)

        return batches.Item(taken(self.x), taken(self.y), taken(self.sample_weight))
