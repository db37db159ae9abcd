"""When a batch runs out of memory, go on with half as many rows."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, ModelError, OutOfMemory, summarize_error, warn

T = TypeVar("T")


class BatchSplitter:
    """It keeps the size that fitted, for the rest of one run."""

    def __init__(self, *, is_quiet: bool = False, names_the_size: bool = True) -> None:
        """`names_the_size=False` is for rows that the user's `batch_size` does not count."""
        self._most = sys.maxsize
        self._has_warned, self._names_the_size = is_quiet, names_the_size

    def map(self, work: Callable[[int, int], T], length: int, most: int = sys.maxsize) -> list[T]:
        """`work(start, size)` over all the rows. Where it runs out of memory, it must have changed nothing."""
        results, start = [], 0
        while start < length:
            size = min(self._most, most, length - start)
            try:
                results.append(work(start, size))
            except OutOfMemory:
                if size == 1:
                    raise Error(
                        f"One input alone runs out of memory. Pass smaller inputs or fewer {option('layers')}, or "
                        "free the device of other models."
                    ) from None
                self._most = -(-size // 2)
            else:
                start += size
        if self._most < sys.maxsize and not self._has_warned:
            self._has_warned = True
            advice = f" Pass {option('batch_size', self._most)} to start there." if self._names_the_size else ""
            warn(f"A batch ran out of memory, so it was halved.{advice}")
        return results


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Around a graph that runs the models on a search's inputs."""
    try:
        yield
    except ModelError as error:
        raise Error(
            f"{argument('x')} fails on its way through the models: {summarize_error(error)}. Narrow the domain."
        ) from None
