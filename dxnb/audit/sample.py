"""A random sample of the tests or of the training set, of a size that does not grow with theirs."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from dxnb.audit.problem import Among
from dxnb.backends.base import is_tensor, xp
from dxnb.core import nests
from dxnb.core.arguments import argument, naming
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import batches, collecting
from dxnb.data.batches import Item
from dxnb.data.reader import BatchReader, Limit

_MOST_VALUES, _FEWEST_INPUTS = 2**25, 200  # Large inputs make a smaller sample, down to so many.


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """Its rows are in the order of the user's inputs. A `row` counts within it, and a `place` within those."""

    among: Among
    inputs: Nest  # In memory and in raw units: an array, a DataFrame, or a list or dict of arrays.
    y: Any  # As the user wrote them, or None.
    places: Array
    n_all: int  # How many inputs it was drawn from.
    source: Nest | None = None  # All of those, where they lie. None for a dataset, which is read once.
    is_list: bool = False  # Of sentences.

    def __len__(self) -> int:
        return len(self.places)

    @property
    def x(self) -> Any:
        """The inputs in the user's own form, to pass to a tool."""
        return self.inputs.tolist() if self.is_list else self.inputs

    def at(self, rows: Array) -> "Sample":
        """These rows, in this order."""
        y = None if self.y is None else taken(self.y, rows)
        return dataclasses.replace(self, inputs=taken(self.inputs, rows), y=y, places=self.places[rows])

    def at_most(self, count: int, generator: np.random.Generator) -> "Sample":
        return self if len(self) <= count else self.at(np.sort(generator.choice(len(self), count, replace=False)))

    def whole(self, batch_size: int) -> Iterator[tuple[Array, Nest]]:
        """The places and inputs of the whole set, in batches. Of a dataset, only the sample is left to give."""
        source, places = (self.inputs, self.places) if self.source is None else (self.source, np.arange(self.n_all))
        for start in range(0, len(places), batch_size):
            batch = nests.map_structure(_on_host, batches.sliced(source, start, batch_size))
            yield places[start : start + batch_size], batch


def drawn(among: Among, x: Any, y: Any, most: int, limit: Limit, *, n_inputs: int, seed: int) -> Sample:
    """`n_inputs` is the number of arrays that the model takes."""
    generator = np.random.default_rng([seed, len(among)])
    reader = BatchReader(x, y, limit, n_inputs=n_inputs)
    first = reader.first
    n_values = sum(math.prod(size or 1 for size in it.shape[1:]) for it in nests.flatten(first.x) if it is not None)
    most = min(most, max(_FEWEST_INPUTS, _MOST_VALUES // max(1, n_values)))
    if reader.is_stream:
        inputs, labels, places, n_all = _from_stream(reader, most, generator)
    else:
        n_all, labels = batches.length_of(first.x), None
        places = np.sort(generator.choice(n_all, min(most, n_all), replace=False))
        inputs = taken(first.x, places)
    if reader.y is not None:
        with naming(x=argument("y")):
            given = batches.sliceable(reader.y)
            n_labels = batches.common_length(given)
        if n_labels < n_all or (n_labels > n_all and not (reader.is_stream and limit.max_batches)):
            raise Error(
                f"{argument('y')} holds {n_labels:,} labels, and {argument('x')} {n_all:,} inputs. "
                "Pass a label for each."
            )
        labels = taken(given, places)
    is_list = isinstance(x, list | tuple) and isinstance(x[0], str)
    return Sample(among, inputs, labels, places, n_all, None if reader.is_stream else first.x, is_list)


def taken(nest: Nest, rows: Array) -> Nest:
    def rows_of(part: Any) -> Any:
        if part is None or hasattr(part, "iloc"):
            return part if part is None else part.iloc[rows]
        return _on_host((_on_host(part) if is_tensor(part) else part)[rows])

    return nests.map_structure(rows_of, nest)


def _on_host(part: Any) -> Any:
    if part is None or hasattr(part, "iloc") or hasattr(part, "tocsr"):
        return part
    if batches.is_irregular(part):
        raise Error(f"{argument('x')} holds a {type(part).__name__}, which cannot be sampled. Pass dense arrays.")
    return xp.to_numpy(part) if is_tensor(part) else np.asarray(part)


def _from_stream(reader: BatchReader, most: int, generator: np.random.Generator) -> tuple[Nest, Any, Array, int]:
    """Each input draws a random key, and those with the lowest keys stay."""
    if getattr(reader.first.y, "shape", None) == ():
        raise Error(f"{argument('x')} is a dataset of single inputs. Batch it with .batch(n).")
    has_labels = reader.y is None and collecting.has_rows(reader.first.y)
    kept: list[Nest] = []
    n_all, highest = 0, 1.0
    for item in reader:
        keys = generator.random(length := batches.length_of(item.x))
        rows = np.flatnonzero(keys <= highest)
        whole = {"key": keys, "place": n_all + np.arange(length), "item": Item(item.x, item.y if has_labels else None)}
        kept.append(taken(whole, rows))
        n_all += length
        if sum(len(part["key"]) for part in kept) > 1.25 * most:
            kept = [_lowest(kept, most)]
            highest = kept[0]["key"].max()
    last = _lowest(kept, most)
    return last["item"].x, last["item"].y, last["place"], n_all


def _lowest(kept: list[Nest], most: int) -> Nest:
    try:
        joined = nests.map_structure(lambda *parts: None if parts[0] is None else np.concatenate(parts), *kept)
    except ValueError:
        raise Error(
            f"{argument('x')} holds batches of different shapes. Pad or resize the inputs to one shape."
        ) from None
    return taken(joined, np.sort(np.argsort(joined["key"])[:most]))
