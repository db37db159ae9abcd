"""The inputs of `profile` and `cover`, shared out among a cluster's workers."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from dxnb.backends.base import adapt, adapt_trainable
from dxnb.cluster import shards
from dxnb.cluster.pool import WorkerPool
from dxnb.core import checks, nests, progress
from dxnb.core.errors import Error
from dxnb.core.types import Model, Nest
from dxnb.coverage.feed import Feed
from dxnb.coverage.request import Request
from dxnb.data import batches
from dxnb.data.model_batches import SAMPLE_SIZE
from dxnb.model.forward import default_batch_size
from dxnb.model.loading import check_build

T = TypeVar("T")


class Spread:
    """`feed` is for the neurons and a sample only: the workers read the inputs."""

    def __init__(
        self,
        client: Any,
        build: Callable[[], Model] | None,
        model: Any,
        x: Any,
        request: Request,
        batch_size: int | None,
        max_batches: int | None,
    ) -> None:
        check_build(build)
        self._pool, self._build, self._x, self._batching = WorkerPool(client), build, x, (batch_size, max_batches)
        self._listed = shards.listed(x)
        if self._listed:
            count = checks.optional_count("batch_size", batch_size) or SAMPLE_SIZE
            x = self._pool.first(functools.partial(_start, count), self._listed[0])
        elif any(math.isnan(part.shape[0]) for part in _dask_parts(x)):
            raise Error("x is a Dask array whose blocks have unknown lengths. Call x.compute_chunk_sizes() first.")
        self.feed = Feed(model, x, request, *self._batching)

    @contextlib.contextmanager
    def results(self, work: Callable[[Feed], T], label: str) -> Iterator[Iterator[T]]:
        feed = self.feed
        serialized = adapt_trainable(feed.model).serialize(feed.batches.sample(), self._build)
        on_worker = functools.partial(_on_worker, work, feed.request.settled(feed.layout), *self._batching)
        with self._pool.working([serialized], on_worker, self._listed or self._cut()) as results:
            yield progress.counted(results, label, len(self._listed) if self._listed else None, "shards")

    def _cut(self) -> Iterator[Any]:
        feed, size = self.feed, default_batch_size(self.feed.structure)
        whole = adapt(feed.model).arranged(batches.sliceable(self._x))
        return shards.cut(whole, feed.batches.total(size) or 0, feed.batches.batch_size or size, self._pool.n_workers)


def _on_worker(
    work: Callable[[Feed], T],
    request: Request,
    batch_size: int | None,
    max_batches: int | None,
    models: list[Model],
    x: Any,
) -> T:
    return work(Feed(models[0], x, request, batch_size, max_batches))


def _dask_parts(x: Any) -> list[Any]:
    parts = x.values() if isinstance(x, dict) else x if isinstance(x, list | tuple) else [x]
    return [part for part in parts if shards.is_dask(part)]


def _start(count: int, x: Any) -> Nest:
    chunk: Any = next(batches.streamed(x, 1), batches.Item([])).x if batches.is_stream(x) else x
    rows = batches.sliced(batches.sliceable(chunk), 0, count)
    return nests.map_structure(_in_memory, rows)


def _in_memory(part: Any) -> Any:
    return part if hasattr(part, "iloc") else batches.in_memory(part, as_column=False)
