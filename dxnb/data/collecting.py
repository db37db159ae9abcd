"""Read a dataset into memory, with its labels and sample weights."""

from typing import Any

from dxnb.core import nests
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.types import Nest
from dxnb.data import batches
from dxnb.data.batches import Item
from dxnb.data.reader import BatchReader, Limit


def collected(x: Any, y: Any, limit: Limit | None) -> Item:
    """An array is left where it lies. `y` takes the place of a dataset's own labels."""
    reader = BatchReader(x, y, limit)
    if not reader.is_stream:
        return Item(reader.first.x, reader.y)
    check_dense(reader.first.x)
    items = list(reader)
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
    return nests.map_structure(batches.concatenated, *parts_by_batch)
