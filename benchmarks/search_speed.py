"""Findings per second of `explore`, against an earlier commit of this repository in the same run."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import timing

EARLIER = "9474c90"
ROOT = Path(__file__).parent.parent
# For each line that it reads, a search on the authors' LeNets: its findings, their median L2, and the seconds.
_WORKER = """
import json, sys, time, numpy as np, dxnb
from benchmarks import authors, generation
models = authors.lenets()
constraints = {"occlusion": generation.CENTRE, "lighting": dxnb.Lighting(0.5)}
for name, count in map(json.loads, sys.stdin):
    x, began = authors.seeds(count)[0], time.perf_counter()
    suite = dxnb.explore(models, x, constraint=constraints[name], domain=generation.PIXELS)
    print(json.dumps([len(suite), np.median(suite.distance()), time.perf_counter() - began]), flush=True)
"""


@contextlib.contextmanager
def _worker(folder: Path | str) -> Iterator[Callable[[str, int], list[float]]]:
    """A process with the dxnb of this folder."""
    command, environment = [sys.executable, "-c", _WORKER], {**os.environ, "PYTHONPATH": str(folder)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, env=environment) as child:

        def search(name: str, count: int) -> list[float]:
            assert child.stdin is not None
            assert child.stdout is not None
            child.stdin.write(json.dumps([name, count]).encode() + b"\n")
            child.stdin.flush()
            return list(json.loads(child.stdout.readline()))

        yield search


def _raced(name: str, count: int, rounds: int) -> Iterator[str]:
    """In turns, after a small search that traces the models."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        with _worker(ROOT) as ours, _worker(folder) as theirs:
            ours(name, 40), theirs(name, 40)
            figures = np.array([(ours(name, count), theirs(name, count)) for _ in range(rounds)])
    found, distance, seconds = figures.transpose(2, 1, 0)
    ratios = np.divide(*(found / seconds))
    yield (
        f"| {name}, {count:,} seeds | {found[0, 0]:,.0f} / {found[1, 0]:,.0f} | {distance[0, 0]:.2f} / "
        f"{distance[1, 0]:.2f} | {np.median(seconds[0]):.1f} / {np.median(seconds[1]):.1f} s "
        f"| {np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f}) |"
    )


def occlusion() -> Iterator[str]:
    return _raced("occlusion", 2000, 5)


def lighting() -> Iterator[str]:
    return _raced("lighting", 600, 3)


if __name__ == "__main__":
    columns = f"| Search (now / {EARLIER}) | Findings | Median L2 | Time | Findings per second (range) |"
    timing.run_parts(occlusion, lighting, header=f"{columns}\n|---|--:|--:|--:|--:|")
