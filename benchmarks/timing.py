"""Time two pieces of work against each other."""

import dataclasses
import gc
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from importlib import metadata

import numpy as np
import psutil

from dxnb.backends.tensorflow.runtime import tf
from dxnb.core.types import Array

HEADER = """\
| Work | Ratio (quartiles) | Target | dxnb | Other | dxnb, first call | Other, first call |
|---|--:|--:|--:|--:|--:|--:|"""


def seconds(work: Callable[[], object]) -> float:
    gc.collect()  # Or one side's litter is swept up in the other's time.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@dataclasses.dataclass(frozen=True)
class Race:
    first: tuple[float, float]
    ours: list[float]
    theirs: list[float]

    def row(self, work: str, *, at_most: float | None = None, at_least: float | None = None) -> str:
        """The ratio is dxnb's time over the other's, or with `at_least` the speed-up."""
        ratios = np.divide(self.theirs, self.ours) if at_least else np.divide(self.ours, self.theirs)
        low, ratio, high = np.percentile(ratios, [25, 50, 75])
        target = f"≥ {at_least:g}×" if at_least else f"≤ {at_most:g}×" if at_most else "none"
        if (at_least and ratio < at_least) or (at_most and ratio > at_most):
            target += ", **missed**"
        times = " | ".join(
            f"{value:.{2 if value > 0.1 else 3}f} s"
            for value in (np.median(self.ours), np.median(self.theirs), *self.first)
        )
        return f"| {work} | {ratio:.3g}× ({low:.3g} to {high:.3g}) | {target} | {times} |"


def race(ours: Callable[[], object], theirs: Callable[[], object], rounds: int) -> Race:
    """In turns, so that a slow spell of the machine falls on both."""
    first, *warm = [(seconds(ours), seconds(theirs)) for _ in range(1 + rounds)]
    return Race(first, [pair[0] for pair in warm], [pair[1] for pair in warm])


def spread(values: Array) -> str:
    """The mean and the standard deviation."""
    return f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}"


def machine() -> str:
    gpus = [
        tf.config.experimental.get_device_details(gpu).get("device_name")
        for gpu in tf.config.list_physical_devices("GPU")
    ]
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("tensorflow", "keras", "numpy"))
    hardware = f"{psutil.cpu_count()} {platform.machine()} cores, GPU: {', '.join(gpus) or 'none'}"
    return f"{hardware}; {versions}; TF_ENABLE_ONEDNN_OPTS: {os.environ.get('TF_ENABLE_ONEDNN_OPTS', 'unset')}"


def run_parts(*parts: Callable[[], Iterator[str]], header: str = "") -> None:
    """Print the lines of the parts named on the command line, or of all."""
    by_name = {part.__name__: part for part in parts}
    print(f"{machine()}\n\n{header}")
    for name in sys.argv[1:] or by_name:
        for line in by_name[name]():
            print(line, flush=True)
