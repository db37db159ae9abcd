"""Read a dataset into memory, with its labels and sample weights."""

from typing import Any

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.core.types import Nest
from dxnb.data import batches, order
from dxnb.data.batches import Item


def collected(x: Any, y: Any, max_batches: int | None) -> Item:
    """An array is left where it lies. `y` takes the place of a dataset's own labels."""
    max_batches = checks.optional_count("max_batches", max_batches)
    if not batches.is_stream(x):
        if max_batches is not None:
            raise Error(f"max_batches={max_batches} is for a dataset. Slice an array instead: x[:100].")
        return Item(batches.sliceable(x), y)
    items, pairing = [], None if y is None else order.Pairing(x, y)
    for item in batches.streamed(x, max_batches):
        items.append(item._replace(x=batches.sliceable(item.x)))
        check_dense(items[-1].x)
        if pairing:
            pairing.see(item, batches.length_of(items[-1].x))
    if not items:
        raise Error(f"{option('x', checks.brief(x))} holds no inputs. Pass at least one.")
    if pairing:
        pairing.finish()
    try:
        inputs, labels, weights = map(_joined, zip(*items, strict=True))
    except ValueError:
        raise Error(
            f"{argument('x')} holds batches of different shapes. Pad or resize the inputs to one shape."
        ) from None
    return Item(inputs, labels if y is None else y, weights)


def check_dense(x: Nest) -> None:
    for part in nests.flatten(x):
        if batches.is_irregular(part):
            raise Error(
                f"{argument('x')} is a {type(part).__name__}, which has no gradient. Convert it to a dense array."
            )


def has_rows(nest: Nest) -> bool:
    return all(len(getattr(part, "shape", ())) for part in nests.flatten(nest))


def _joined(parts_by_batch: tuple[Nest, ...]) -> Nest | None:
    if not all(map(has_rows, parts_by_batch)):
        return None
    return nests.map_structure(lambda *parts: np.concatenate(parts), *parts_by_batch)
