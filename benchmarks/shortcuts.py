"""How often `find_shortcuts` names a planted mark first, and how often it accuses a clean model."""

import itertools
import time
from collections.abc import Iterator

import dxnb
from benchmarks import marks, timing

_N_MODELS = 10
_LEARNT = 0.3  # The share of other classes' test inputs that the true mark must flip.


def digits() -> Iterator[str]:
    return _planted("digits")


def cifar10() -> Iterator[str]:
    return _planted("cifar10")


def _planted(name: str) -> Iterator[str]:
    """The place counts as named if the two boxes share at least half of the smaller one."""
    data, named = dxnb.zoo.data(name), list[bool]()
    yield "| Seed | Kind | Class | Box | Its flips | Named first | Box found | Carriers found | Seconds |"
    yield "|--:|---|--:|---|--:|---|---|--:|--:|"
    for seed in itertools.takewhile(lambda _: len(named) < _N_MODELS, itertools.count()):
        mark = marks.drawn_mark(data.x_train.shape[1:], seed)
        polluted, carriers = marks.marked(data, mark, seed)
        model = marks.trained(name, polluted, seed)
        flips, began = marks.flip_rate(model, data, mark), time.perf_counter()
        first = next(iter(dxnb.find_shortcuts(model, polluted.x_train, polluted.y_train).shortcuts), None)
        is_named = first is not None and first.label == mark.label and _shared(first.box, mark.box) >= 0.5
        if flips >= _LEARNT:
            named.append(is_named)
        found = (
            f"{tuple(first.box)} | {len(set(first.train_index) & set(carriers))} of {len(carriers)}" if first else " | "
        )
        planted = f"{seed} | {'backdoor' if mark.is_backdoor else 'mark'} | {mark.label} | {mark.box} | {flips:.0%}"
        yield f"| {planted} | {'yes' if is_named else 'no'} | {found} | {time.perf_counter() - began:.1f} |"
    yield f"\n{name}: named first in {sum(named)} of the {len(named)} models that had learnt theirs.\n"


def clean() -> Iterator[str]:
    for name in ("digits", "cifar10"):
        data = dxnb.zoo.data(name)
        models = (marks.trained(name, data, 1000 + seed) for seed in range(_N_MODELS))
        count = sum(bool(dxnb.find_shortcuts(model, data.x_train, data.y_train).shortcuts) for model in models)
        yield f"{name}: a shortcut was reported in {count} of {_N_MODELS} clean models."


def zoo() -> Iterator[str]:
    for name in ("digits", "speakers", "pdf", "drebin"):
        data = dxnb.zoo.data(name)
        for model in dxnb.zoo.models(name).values():
            yield repr(dxnb.find_shortcuts(model, data.x_train, data.y_train, domain=data.domain)).splitlines()[0]


def _shared(one: tuple[int, ...], other: tuple[int, ...]) -> float:
    rows, columns = (
        max(0, min(one[at] + one[at + 2], other[at] + other[at + 2]) - max(one[at], other[at])) for at in (0, 1)
    )
    return rows * columns / min(one[2] * one[3], other[2] * other[3])


if __name__ == "__main__":
    timing.run_parts(digits, cifar10, clean, zoo)
