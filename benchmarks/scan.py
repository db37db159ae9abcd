"""How often `scan` names a planted defect and accuses a sound model, and what it costs."""

import collections
import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

import dxnb
from benchmarks import planted, timing
from dxnb.audit.scan import scanner
from dxnb.audit.scanner import Scanner
from dxnb.zoo.nets.lenets import lenet
from dxnb.zoo.recipes import compiled

N_SEEDS, N_SOUND, N_ROUNDS = 3, 5, 3


def _scanner(case: planted.Case) -> Scanner:
    data = case.data
    options = {"domain": data.domain, "class_names": data.class_names, "baseline": case.baseline}
    return scanner(case.model, data.x_test, data.y_test, train=(data.x_train, data.y_train), **options)


def _planted(name: str) -> Iterator[str]:
    """Only the defect's own check is run, at the share of false alarms that it has in the whole scan."""
    for plant in (*planted.SERIOUS, *planted.OTHERS):
        kind, cells = plant.__name__, []
        for seed in range(N_SEEDS):
            one = _scanner(case := plant(name, seed))
            one._waiting = [check for check in one._waiting if check.kind == kind]
            report = one.run()
            cells.append(next((it.severity for it in report.problems if case.is_named_by(it)), "missed"))
            if not _is_hit(plant in planted.SERIOUS, cells[-1]):
                said = [it.summary for it in report.problems] or [(report.sound | report.skipped)[kind]]
                yield f"  {name}, {kind}, seed {seed}: {said}"
        n_hits = sum(_is_hit(plant in planted.SERIOUS, cell) for cell in cells)
        yield f"| {name} | {kind} | {', '.join(cells)} | {n_hits} of {N_SEEDS} |"


def _is_hit(must_be_serious: bool, severity: str) -> bool:
    return severity == "serious" if must_be_serious else severity != "missed"


def digits() -> Iterator[str]:
    return _planted("digits")


def cifar10() -> Iterator[str]:
    return _planted("cifar10")


def speakers() -> Iterator[str]:
    return _planted("speakers")


def pdf() -> Iterator[str]:
    return _planted("pdf")


def sound() -> Iterator[str]:
    """Whole scans. The baseline is the same recipe from another seed."""
    for name in planted.SUBJECTS:
        n_accused, notable, accuracies = 0, collections.Counter[str](), []
        for seed in range(N_SOUND):
            baseline = planted.sound(name, (seed + 1) % N_SOUND).model
            report = _scanner(planted.sound(name, seed)._replace(baseline=baseline)).run()
            serious = [it for it in report.problems if it.severity == "serious"]
            yield from (f"  {name}, seed {seed}: {it!r}" for it in serious)
            yield from (f"  {name}, seed {seed}: {kind}: {report.skipped[kind]}" for kind in report._failed)
            n_accused += bool(serious)
            notable.update({it.kind for it in report.problems if it.severity == "notable"})
            accuracies.append(report.accuracy or 0)
        yield f"| {name} | {np.mean(accuracies):.1%} right | serious in {n_accused} of {N_SOUND} | {dict(notable)} |"


def _timed_scan() -> list[float]:
    """Seconds to the first problem and to the end, in a process that has scanned nothing yet."""
    model, data, *_ = planted.shortcut("digits", 0)
    times, began = [], time.perf_counter()

    def show(one: Scanner) -> None:
        if one.result().problems:
            times.append(time.perf_counter() - began)

    scanner(model, data.x_test, data.y_test, train=(data.x_train, data.y_train)).run(show)
    return [times[0], times[-1]]


def _timed_epoch() -> list[float]:
    """With the defaults of `fit`."""
    data, model = dxnb.zoo.data("mnist"), compiled(lenet("lenet5"))
    return [timing.seconds(lambda: model.fit(data.x_train, data.y_train, verbose=0))]


def speed() -> Iterator[str]:
    """On a LeNet-5 that has learnt a mark, since the zoo's own has no problem to show."""
    planted.shortcut("digits", 0)  # It is trained here, and not in a process that is timed.
    first, whole, epoch = np.array([_apart("_timed_scan") + _apart("_timed_epoch") for _ in range(N_ROUNDS)]).T
    for work, seconds, most in (("The first problem", first, 0.5), ("The whole scan", whole, 3)):
        ratios = seconds / epoch
        spread = f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
        yield f"| {work} | {spread} | ≤ {most}× | {np.median(seconds):.1f} s | {np.median(epoch):.1f} s |"


def _scaled(n_copies: str) -> list[float]:
    """Seconds, peak MB, and the MB of the data. Copies of MNIST are shifted, so that none repeats another."""
    data, model = dxnb.zoo.data("mnist"), dxnb.zoo.models("digits", only="lenet5")["lenet5"]
    sets = []
    for x, y, count in ((data.x_test, data.y_test, 5000), (data.x_train, data.y_train, 10000)):
        rows = np.arange(count * int(n_copies))
        made = x[rows % len(x)]
        for turn in range(1, -(-len(rows) // len(x))):
            made[turn * len(x) :] = np.roll(made[turn * len(x) :], 1 - 2 * (turn // 3), axis=1 + turn % 2)
        sets.append((made, y[rows % len(x)]))
    del data, x, y
    seconds = timing.seconds(lambda: dxnb.scan(model, *sets[0], train=sets[1]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [seconds, peak / 1e6, sum(it.nbytes for it, _ in sets) / 1e6]


def memory() -> Iterator[str]:
    runs = {n_copies: _apart("_scaled", n_copies) for n_copies in (1, 10)}
    for n_copies, (seconds, peak, held) in runs.items():
        first_seconds, first_peak, first_held = runs[1]
        yield (
            f"| {15000 * n_copies:,} inputs | {seconds:.0f} s, {seconds / first_seconds:.2f}× | {peak:,.0f} MB, "
            f"{peak / first_peak:.2f}× | {peak - held:,.0f} MB, {(peak - held) / (first_peak - first_held):.2f}× |"
        )


def _apart(*arguments: object) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.scan", *map(str, arguments)]
    return list(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


if __name__ == "__main__":
    if inner := {it.__name__: it for it in (_timed_scan, _timed_epoch, _scaled)}.get("".join(sys.argv[1:2])):
        print(json.dumps(inner(*sys.argv[2:])))
    else:
        timing.run_parts(digits, cifar10, speakers, pdf, sound, speed, memory)
