"""Cut inputs into shards. What lies in files or on the workers is named, not sent."""

import dataclasses
import functools
import itertools
import math
import mmap
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.core import checks, nests
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array, Nest
from dxnb.data import batches
from dxnb.data.seeds import Seeds

_MOST_SENT = 2**23  # Values in a shard that goes through the scheduler.
SHARDS_PER_WORKER = 4  # So that a slow or a lost one costs little.


class LazyShard:
    """Inputs that the worker fetches itself. Dask does not look inside it."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self.fetch = fetch


def opened(shard: Any) -> Any:
    if isinstance(shard, LazyShard):
        with wrap_user_error("Reading a shard of x", "Each worker must be able to read it, under the same name."):
            return shard.fetch()
    if isinstance(shard, dict):
        return {key: opened(part) for key, part in shard.items()}
    return type(shard)(map(opened, shard)) if type(shard) in (list, tuple) else shard


def listed(x: Any) -> list[Any] | None:
    """The shards, if `x` is a list of them."""
    from dask.delayed import Delayed
    from distributed import Future

    if batches.is_stream(x):
        raise Error(
            f"x={checks.brief(x)} can be read only here, and client= needs shards. Pass arrays, or a list of "
            "functions that each return one shard's dataset."
        )
    if not isinstance(x, list) or not x or not all(isinstance(it, os.PathLike | Future) or callable(it) for it in x):
        return None

    def shard(it: Any) -> Any:
        if isinstance(it, os.PathLike):
            return LazyShard(functools.partial(_read, os.path.abspath(it)))  # noqa: PTH100
        return it if isinstance(it, Future | Delayed) else LazyShard(it)

    return list(map(shard, x))


def _read(file: str) -> Any:
    from dxnb.store.readers.reader import read

    return read(file).x


def cut(x: Nest, length: int, batch_size: int, n_workers: int) -> Iterator[Any]:
    """The first `length` inputs: a Dask array by its blocks, and anything else in whole batches."""
    parts = [part for part in nests.flatten(x) if part is not None]
    if blocks := next((part.chunks[0] for part in parts if is_dask(part)), None):
        starts = [start for start in itertools.accumulate(blocks, initial=0) if start < length]
    else:
        n_sent = sum(math.prod(size or 1 for size in part.shape[1:]) for part in parts if not _lies_in_files(part))
        n_batches = (
            min(length // (SHARDS_PER_WORKER * n_workers), _MOST_SENT // n_sent if n_sent else length) // batch_size
        )
        starts = list(range(0, length, max(1, n_batches) * batch_size))
    for start, stop in itertools.pairwise([*dict.fromkeys(starts), length]):
        yield nests.map_structure(functools.partial(portion, start=start, stop=stop), x)


def portion(part: Any, start: int, stop: int) -> Any:
    if is_tensor(part) and xp.is_dense(part):  # Dask would unpickle a tensor before the worker has set up.
        return xp.to_numpy(xp.rows(part, start, stop - start))
    if not _lies_in_files(part):
        return None if part is None else batches.sliced(part, start, stop - start)
    if not isinstance(part, np.memmap):
        return LazyShard(functools.partial(dataclasses.replace, part, files=part.files[start:stop]))
    rows, whole = part[start:stop], _whole_map(part)
    offset = whole.offset + rows.ctypes.data - whole.ctypes.data
    return LazyShard(functools.partial(np.memmap, whole.filename, rows.dtype, "r", offset, rows.shape))


def of_seeds(seeds: Seeds, index: Array, y: Array | None) -> LazyShard:
    """Some of a search's seeds, for a worker."""
    is_run = index[-1] - index[0] + 1 == len(index) and not is_dask(seeds.source)
    rows = portion(seeds.source, int(index[0]), int(index[-1]) + 1) if is_run else seeds.at(index)
    return LazyShard(functools.partial(_filled, seeds.holding(None, index, y), rows))


def _filled(seeds: Seeds, rows: Any) -> Seeds:
    return seeds.holding(opened(rows), seeds.numbers, seeds.y)


def is_dask(part: Any) -> bool:
    return hasattr(part, "dask") and hasattr(part, "chunks")


def _whole_map(part: Any) -> Any:
    while isinstance(part.base, np.memmap):
        part = part.base
    return part


def _lies_in_files(part: Any) -> bool:
    if isinstance(part, np.memmap):
        whole = _whole_map(part)
        is_on_disk = isinstance(whole.base, mmap.mmap) and whole.filename is not None and whole.mode != "c"
        return bool(is_on_disk and part.flags.c_contiguous)
    return hasattr(part, "files") and dataclasses.is_dataclass(part)
