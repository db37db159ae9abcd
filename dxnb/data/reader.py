"""The one way into whatever `model.predict` takes: an array, a nest of arrays or a dataset."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dxnb.core import checks
from dxnb.core.arguments import argument, naming, option
from dxnb.core.errors import Error
from dxnb.core.types import Nest
from dxnb.data import batches, order
from dxnb.data.batches import Item

DEFAULT_BATCH_SIZE = 256


class Limit(NamedTuple):
    """The user's `max_batches`, and their `batch_size`, by which an array is counted in batches."""

    max_batches: int | None = None
    batch_size: int | None = None


class BatchReader:
    """Gives the inputs as chunks that are checked and not empty. Iterate it once.

    An array is one chunk, which is left where it lies. A dataset has a chunk for each of its batches.
    """

    def __init__(
        self,
        x: Any,
        y: Any = None,
        limit: Limit | None = None,
        *,
        n_inputs: int = 1,
        arrange: Callable[[Nest], Nest] | None = None,
    ) -> None:
        """
        Args:
            y: Labels that are to be paired with `x` by place. That is checked as a dataset is read.
            limit: None for an argument that no `max_batches` applies to.
            n_inputs: How many arrays the model takes, which tells a list of inputs from a list of inputs and labels.
            arrange: Puts each chunk into the structure that the model declares.
        """
        self.is_stream, self.y = batches.is_stream(x), y
        self._arrange = arrange
        max_batches = checks.optional_count("max_batches", limit and limit.max_batches)
        if self.is_stream:
            self._items = self._streamed(x, max_batches, n_inputs, has_limit=limit is not None)
        else:
            self._items = iter([Item(self._limited(self._checked(x), max_batches, limit))])
        first = next(self._items, None)
        if first is None or not batches.length_of(first.x):
            raise Error(f"{option('x', checks.brief(x))} holds no inputs. Pass at least one.")
        self.first = first

    def __iter__(self) -> Iterator[Item]:
        yield self.first
        yield from self._items

    def _checked(self, chunk: Any) -> Nest:
        chunk = batches.sliceable(chunk)
        chunk = self._arrange(chunk) if self._arrange else chunk
        batches.common_length(chunk)
        return chunk

    def _limited(self, whole: Nest, max_batches: int | None, limit: Limit | None) -> Nest:
        """The labels are cut with the inputs."""
        if not (max_batches and limit):
            return whole
        size = max_batches * (checks.optional_count("batch_size", limit.batch_size) or DEFAULT_BATCH_SIZE)
        if self.y is not None and size < batches.length_of(whole):
            with naming(x="y"):
                labels = batches.sliceable(self.y)
            if batches.length_of(labels) == batches.length_of(whole):
                self.y = batches.sliced(labels, 0, size)
        return batches.sliced(whole, 0, size)

    def _streamed(self, x: Any, max_batches: int | None, n_inputs: int, *, has_limit: bool) -> Iterator[Item]:
        if max_batches is None and batches.is_endless(x):
            fix = ", and max_batches=None. Pass max_batches=100" if has_limit else ". Pass its .take(100)"
            raise Error(f"{argument('x')} is an endless dataset{fix}, say.")
        pairing = None if self.y is None else order.Pairing(x, self.y)
        for item in batches.streamed(x, max_batches, n_inputs):
            chunk = self._checked(item.x)
            if length := batches.length_of(chunk):
                if pairing:
                    pairing.see(item._replace(x=chunk), length)
                yield item._replace(x=chunk)
        if pairing:
            pairing.finish()
