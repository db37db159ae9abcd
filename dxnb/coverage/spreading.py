"""The inputs of `profile` and `cover`, shared out among a cluster's workers."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from dxnb import checks, progress
from dxnb.errors import Error
from dxnb.model import batches, copying, signature
from dxnb.model.batches import Batches
from dxnb.model.cluster import shards
from dxnb.model.cluster.crew import Crew, Work
from dxnb.model.cluster.parcels import Parcel
from dxnb.model.network import default_batch_size
from dxnb.model.runtime import Model, Nest, keras
from dxnb.model.survey import Survey

T = TypeVar("T")


class Spread:
    def __init__(
        self,
        client: Any,
        build: Callable[[], Model] | None,
        model: Model,
        x: Any,
        batch_size: int | None,
        max_batches: int | None,
    ) -> None:
        copying.check_build(build)
        self._crew, self._build, self._model, self._x = Crew(client), build, model, x
        self._listed = shards.listed(x)
        if self._listed:
            count = checks.optional_count("batch_size", batch_size) or batches.SAMPLE_SIZE
            x = self._crew.first(functools.partial(_start, count), self._listed[0])
        elif any(math.isnan(part.shape[0]) for part in _dask_parts(x)):
            raise Error("x is a Dask array whose blocks have unknown lengths. Call x.compute_chunk_sizes() first.")
        # For the sample only: the workers read the rest.
        self.batches = Batches(model, x, batch_size=batch_size, max_batches=max_batches)

    @contextlib.contextmanager
    def results(self, survey: Survey, work: Work[T], label: str) -> Iterator[Iterator[T]]:
        parcel = Parcel(self._model, self.batches.sample(), self._build)
        pieces = self._listed or self._cut(default_batch_size(survey))
        with self._crew.working([parcel], work, pieces) as results:
            yield progress.counted(results, label, len(self._listed) if self._listed else None, "shards")

    def _cut(self, size: int) -> Iterator[Any]:
        whole = signature.arranged(self._model, batches.sliceable(self._x))
        return shards.cut(whole, self.batches.total(size) or 0, self.batches.batch_size or size, self._crew.n_workers)


def _dask_parts(x: Any) -> list[Any]:
    parts = x.values() if isinstance(x, dict) else x if isinstance(x, list | tuple) else [x]
    return [part for part in parts if shards.is_dask(part)]


def _start(count: int, x: Any) -> Nest:
    chunk: Any = next(batches.streamed(x, 1), ([], None))[0] if batches.is_stream(x) else x
    rows = batches.sliced(batches.sliceable(chunk), 0, count)
    return keras.tree.map_structure(_in_memory, rows)


def _in_memory(part: Any) -> Any:
    return part if hasattr(part, "iloc") else batches.in_memory(part, as_column=False)
