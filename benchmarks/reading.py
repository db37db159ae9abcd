"""`dxnb.read` against `pandas.read_csv`: time in turns, and peak memory in a process of its own for each (Linux)."""

import gc
import json
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import dxnb

ROUNDS = 7
MOST_TIME, MOST_MEMORY = 3, 2


def _numbers(n_rows: int, n_columns: int) -> Any:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("c")


def _files() -> Iterator[tuple[str, str, dict[str, str], bool]]:
    """Each one's name and text, what pandas must be told of it, and whether the bounds hold for it."""
    tall, rounded = _numbers(200_000, 10), {"index": False, "float_format": "%.6f"}
    yield "200,000 × 10", tall.to_csv(**rounded), {}, True
    yield "5 × 50,000", _numbers(5, 50_000).to_csv(**rounded), {}, True
    yield "200,000 × 10, all 17 digits", tall.to_csv(index=False), {}, False
    yield "200,000 × 10, whole numbers", (1000 * tall).astype(int).to_csv(index=False), {}, False
    german = {"sep": ";", "decimal": ","}
    yield "200,000 × 10, decimal commas", tall.to_csv(**rounded, **german), german, False
    labelled = tall.assign(c9=np.where(tall["c9"] > 0, "cat", "dog"))
    yield "200,000 × 10, one column of words", labelled.to_csv(**rounded), {}, False
    yield "200,000 × 10, an empty row", tall.to_csv(**rounded) + "," * 9 + "\n", {}, False


def _reader(name: str, path: str, options: dict[str, str]) -> Callable[[], Any]:
    read = dxnb.read  # Imported now, and not in the measured call.
    return (lambda: read(path).x) if name == "dxnb" else (lambda: pd.read_csv(path, **options))


def _seconds(work: Callable[[], Any]) -> float:
    gc.collect()
    began = time.process_time()
    work()
    return time.process_time() - began


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _growth(work: Callable[[], Any]) -> float:
    """Of the peak, above what the imports took."""
    Path("/proc/self/clear_refs").write_text("5")  # This process's peak starts again.
    before = _megabytes("VmRSS")
    work()
    return _megabytes("VmHWM") - before


def _apart(name: str, path: str, options: dict[str, str]) -> float:
    command = [sys.executable, "-m", "benchmarks.reading", name, path, json.dumps(options)]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _ratio(ratio: float, most: float | None) -> str:
    return f"{ratio:.1f}×" + (f", **over {most}×**" if most and ratio > most else "")


def main() -> None:
    versions = f"Python {platform.python_version()}, pandas {pd.__version__}"
    print(f"{psutil.cpu_count()} {platform.machine()} cores; {versions}\n")
    print("| File | Size | Time | dxnb | pandas | Memory | dxnb | pandas |\n|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "table.csv"))
        for name, text, options, is_bound in _files():
            size = Path(path).write_text(text) / 1e6
            ours, theirs = (_reader(reader, path, options) for reader in ("dxnb", "pandas"))
            pd.testing.assert_frame_equal(ours().iloc[:, :100], theirs().iloc[:, :100].dropna(), rtol=1e-9)
            times = np.array([(_seconds(ours), _seconds(theirs)) for _ in range(ROUNDS)])
            peaks = [_apart(reader, path, options) for reader in ("dxnb", "pandas")]
            cells = [
                f"{size:.0f} MB",
                _ratio(float(np.median(times[:, 0] / times[:, 1])), MOST_TIME if is_bound else None),
                *(f"{seconds:.2f} s" for seconds in np.median(times, 0)),
                _ratio(peaks[0] / peaks[1], MOST_MEMORY if is_bound else None),
                *(f"{peak:.0f} MB" for peak in peaks),
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print(_growth(_reader(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))) if sys.argv[1:] else main()
