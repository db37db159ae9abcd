"""Peak memory and time, each measured in a process of its own. Name some of the parts to run only those."""

import gc
import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import psutil

import dxnb
from benchmarks import timing
from dxnb.core.types import Array

SIZES = (100_000, 1_000_000)
BATCH = 250
CYCLES = (1, 50, 100, 150, 200)


def noisy_digits(digits: Array, n_inputs: int) -> Iterator[Array]:
    """No two inputs are the same, so that new patterns keep arriving."""
    random = np.random.default_rng(0)
    for _ in range(n_inputs // BATCH):
        batch = random.choice(digits, BATCH)
        yield np.clip(batch + 0.1 * random.standard_normal(batch.shape, np.float32), 0, 1)


def _peak() -> float:
    """In MB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _stream(n_inputs: str) -> Any:
    data, model = dxnb.zoo.data("digits"), dxnb.zoo.models("digits")["lenet5"]
    profile = dxnb.profile(model, data.x_train)
    dxnb.cover(model, data.x_test, profile=profile)  # Tracing is no part of the proportion.
    began = time.perf_counter()
    cov = dxnb.cover(model, noisy_digits(data.x_test, int(n_inputs)), profile=profile)
    return time.perf_counter() - began, _peak(), cov["tknp"], cov._data.hits[dxnb.TKNP()].array.nbytes


def _attach() -> Any:
    data, model, sizes = dxnb.zoo.data("digits"), dxnb.zoo.models("digits")["lenet5"], []
    profile = dxnb.profile(model, data.x_train)
    for cycle in range(1, CYCLES[-1] + 1):
        with dxnb.monitor(model, profile=profile):
            model.predict_on_batch(data.x_test[:8])
        if cycle in CYCLES:
            gc.collect()
            sizes.append([psutil.Process().memory_info().rss / 1e6, len(gc.get_objects())])
    return sizes


def _excite() -> Any:
    data, model = dxnb.zoo.data("imagenet"), dxnb.zoo.models("imagenet", only="timm_resnet50")["timm_resnet50"]
    began = time.perf_counter()
    ex = dxnb.excite(model, data.x_test[1:2], data.y_test[1:2], eps=2 / 255, domain=data.domain)
    n_settled = int(ex._figures.is_settled.sum())
    return len(ex.values), n_settled, time.perf_counter() - began, _peak()


def _apart(*arguments: object) -> Any:
    command = [sys.executable, "-m", "benchmarks.memory", *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def stream() -> Iterator[str]:
    yield "| Inputs | Time | For each input | Peak memory | TKNP patterns | Bytes for each |\n|--:|--:|--:|--:|--:|--:|"
    runs = [(size, *_apart("_stream", size)) for size in SIZES]
    for size, seconds, peak, n_patterns, n_bytes in runs:
        yield (
            f"| {size:,} | {seconds:.0f} s | {seconds / size / (runs[0][1] / SIZES[0]):.2f}× | {peak:,.0f} MB, "
            f"{peak / runs[0][2]:.3f}× | {n_patterns:,} | {n_bytes / n_patterns:g} |"
        )


def attach() -> Iterator[str]:
    yield "| Cycles | Memory in use | Python objects |\n|--:|--:|--:|"
    for cycle, (size, n_objects) in zip(CYCLES, _apart("_attach"), strict=True):
        yield f"| {cycle} | {size:,.0f} MB | {n_objects:,} |"


def excite() -> Iterator[str]:
    n_layers, n_settled, seconds, peak = _apart("_excite")
    yield f"ResNet50: {n_layers} layers, {n_settled} add up; {seconds:.0f} s; peak {peak:,.0f} MB (target 4,000)"


if __name__ == "__main__":
    if inner := {it.__name__: it for it in (_stream, _attach, _excite)}.get("".join(sys.argv[1:2])):
        print(json.dumps(inner(*sys.argv[2:])))
    else:
        timing.run_parts(stream, attach, excite)
