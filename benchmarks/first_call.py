"""What ResNet50's first `cover` takes beyond its second. Name other checkouts of dxnb to time them in turn."""

import statistics
import subprocess
import sys
from pathlib import Path

ROUNDS = 3
# Each time in a new process, with only what every version of dxnb has.
_TIMING = """
import gc, timeit, numpy, dxnb, keras
model = keras.applications.ResNet50(weights=None)
x = numpy.random.default_rng(0).random((8, 224, 224, 3), numpy.float32)
profile = dxnb.profile(model, x)
first, second = timeit.repeat(lambda: dxnb.cover(model, x, profile=profile), gc.enable, number=1, repeat=2)
print(first - second)
"""


def extra_seconds(checkout: Path) -> float:
    run = subprocess.run([sys.executable, "-c", _TIMING], cwd=checkout, capture_output=True, text=True, check=True)
    return float(run.stdout.split()[-1])


def main(*others: str) -> None:
    checkouts = [Path(__file__).parents[1], *map(Path, others)]
    rounds = [list(map(extra_seconds, checkouts)) for _ in range(ROUNDS)]
    print("| Checkout | First call less the second, median | Each round |\n|---|--:|--:|")
    for checkout, times in zip(checkouts, zip(*rounds, strict=True), strict=True):
        print(f"| {checkout} | {statistics.median(times):.1f} s | {', '.join(f'{time:.1f}' for time in times)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
