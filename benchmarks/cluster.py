"""Two one-thread Dask workers against one, on this machine, and what a shard sends back."""

import contextlib
import functools
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster

import dxnb
from benchmarks import authors, timing
from dxnb.cluster.pool import WorkerPool

ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
N_COPIES, N_SEEDS = 2, 2048


@contextlib.contextmanager
def workers(count: int) -> Iterator[Any]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "env": ONE_THREAD}
    with LocalCluster(n_workers=count, **options) as cluster, Client(cluster) as client:
        yield client


def _weighed(work: Callable[[], object]) -> tuple[float, list[int]]:
    """Its seconds, and the pickled size of each shard's result."""
    sizes, result = [], WorkerPool._result

    def weighing(pool: WorkerPool, future: Any) -> Any:
        sizes.append(len(pickle.dumps(found := result(pool, future))))
        return found

    WorkerPool._result = weighing  # type: ignore[method-assign, assignment]
    try:
        return timing.seconds(work), sizes
    finally:
        WorkerPool._result = result  # type: ignore[method-assign]


def main() -> None:
    train, test = authors.mnist()
    models = {name: authors.trained(name) for name in ("lenet1", "lenet4", "lenet5")}
    model = models["lenet5"]
    profile = dxnb.profile(model, train[:5000])
    print(f"{timing.machine()}\n\n| Work | One worker | Two | Speed-up | No cluster | Shards | Each sends back |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, workers(1) as one, workers(2) as two:
        np.save(file := Path(folder) / "digits.npy", np.concatenate([train] * N_COPIES))
        x = np.load(file, mmap_mode="r")
        for client in (one, two):
            client.run(lambda: dxnb.zoo.models("digits") and None)  # Each imports TensorFlow once.
        works: dict[str, Callable[..., object]] = {
            f"`profile`, {len(x):,} digits": functools.partial(dxnb.profile, model, x),
            f"`cover`, {len(x):,} digits": functools.partial(dxnb.cover, model, x, profile=profile),
            f"`explore`, {N_SEEDS:,} seeds": functools.partial(
                dxnb.explore, models, test[:N_SEEDS], constraint="occlusion"
            ),
        }
        for name, work in works.items():
            (single, _), (double, sizes) = (_weighed(functools.partial(work, client=it)) for it in (one, two))
            times = f"{single:.0f} s | {double:.0f} s | {single / double:.2f}× | {timing.seconds(work):.0f} s"
            print(f"| {name} | {times} | {len(sizes)} | {np.median(sizes) / 1e3:,.0f} kB |", flush=True)


if __name__ == "__main__":
    main()
