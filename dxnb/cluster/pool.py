"""Ship a job to each of a client's workers once, and have them work through its shards."""

import collections
import contextlib
import functools
import pickle
import secrets
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from dxnb.backends.base import Serialized, backends_in_use, start_backends
from dxnb.backends.records import PASS_BUILD
from dxnb.cluster import shards
from dxnb.core import checks
from dxnb.core.errors import Error, Warning, summarize_error, warn, wrap_user_error
from dxnb.core.types import Model

T = TypeVar("T")
Work = Callable[[list[Model], Any], T]  # Of the worker's own models and one shard.

_AHEAD = 3  # Shards under way for each worker.
# TensorFlow spreads one shard over the worker's cores, and two threads must not trace one model.
_one_at_a_time = threading.Lock()


def check(client: Any, build: Any) -> None:
    if client is None and build is not None:
        raise Error(f"build={checks.brief(build)} makes the model on a worker, and client=None. Leave it out.")
    if client is not None and not all(hasattr(client, name) for name in ("compute", "register_plugin", "nthreads")):
        raise Error(
            f"client={checks.brief(client)} is no Dask client. Pass dask.distributed.Client(), which comes with "
            "dxnb's extra 'dask'."
        )
    if client is not None and client.status != "running":
        raise Error(f"client= is {client.status}. Pass a running one.")


class WorkerPool:
    """The workers of a Dask client, with one job sent to each."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.n_workers = max(1, len(client.nthreads()))  # An adaptive cluster may have none yet.

    def first(self, read: Callable[[Any], T], shard: Any) -> T:
        """Of one shard, with no model."""
        return self._result(self._submit(_read, read, shard, backends_in_use()))  # type: ignore[no-any-return]

    @contextlib.contextmanager
    def working(
        self, serialized_models: Sequence[Serialized], work: Work[T], pieces: Iterable[Any]
    ) -> Iterator[Iterator[T]]:
        """Gives the results, in the order of the shards. A plugin also reaches workers that start later."""
        import cloudpickle

        name, waiting = f"dxnb-{secrets.token_hex(8)}", collections.deque[Any]()
        with wrap_user_error("Packing the job for client=", f"Your functions must not hold a model. {PASS_BUILD}"):
            plugin = _plugin(cloudpickle.dumps((serialized_models, work)))

        def results() -> Iterator[T]:
            remaining, heard = iter(pieces), set[str]()
            while True:
                while len(waiting) < _AHEAD * self.n_workers and (shard := next(remaining, None)) is not None:
                    waiting.append(self._submit(_work, name, shard, backends_in_use()))
                if not waiting:
                    return
                result, messages = self._result(waiting[0])
                waiting.popleft()
                self.n_workers = max(self.n_workers, len(self._client.nthreads()))
                for message in messages - heard:
                    warn(message)
                heard |= messages
                yield result

        try:
            self._client.register_plugin(plugin, name=name)
            yield results()
        finally:
            with contextlib.suppress(Exception):  # The cluster may be gone.
                self._client.cancel(list(waiting))
                self._client.unregister_worker_plugin(name)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        import dask

        with warnings.catch_warnings():
            # Scattered, a shard would be lost with its worker. The scheduler holds only the few under way.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.compute(dask.delayed(function, pure=False)(*arguments))

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except Error as error:
            raise Error(str(error)) from None
        except Exception as error:
            raise Error(
                f"client= failed on a shard: {type(error).__name__}: {summarize_error(error)}. Each worker needs this "
                "version of dxnb, and memory for the model and a batch. Its log may tell more."
            ) from error


def _plugin(cargo: bytes) -> Any:
    """The cargo stays bytes until a task needs it, so that a worker's event loop imports nothing slow."""
    from distributed import WorkerPlugin

    plugin = WorkerPlugin()
    plugin.packed, plugin.job = cargo, None
    return plugin


def _read(read: Callable[[Any], T], shard: Any, backends: list[str]) -> T:
    with _one_at_a_time:
        start_backends(backends)
        return read(shards.opened(shard))


def _work(name: str, shard: Any, backends: list[str]) -> tuple[Any, set[str]]:
    from distributed import get_worker

    plugin = get_worker().plugins[name]
    with _one_at_a_time, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Warning)
        if plugin.job is None:
            start_backends(backends)  # Before a tensor is unpickled, which would take all of the GPU's memory.
            serialized_models, work = pickle.loads(plugin.packed)  # From the user's own client, as is every Dask task.
            plugin.job = functools.partial(work, [serialized.unpacked() for serialized in serialized_models])
        return plugin.job(shards.opened(shard)), {str(it.message) for it in caught if it.category is Warning}
