"""The stepper's Run all, against taking its seeds one at a time."""

import functools
import math
from collections.abc import Iterator

import dxnb
from benchmarks import authors, timing
from dxnb.notebook.stepper.run_all import RunAll

N_SEEDS = 60


def _finished(constraint: object, suites: list[dxnb.Suite], *, in_batches: bool) -> None:
    search = dxnb.Search(_models(), authors.seeds(N_SEEDS)[0], constraint=constraint, batch_size=1)
    if in_batches:
        RunAll(search).run_until(math.inf)
    suites.append(search.run())


_models = functools.cache(authors.lenets)


def lenets() -> Iterator[str]:
    for constraint in ("occlusion", "conditions"):
        suites: list[dxnb.Suite] = []
        ways = (functools.partial(_finished, constraint, suites, in_batches=it) for it in (True, False))
        row = timing.race(next(ways), next(ways), 1).row(f"{N_SEEDS} seeds under {constraint}")
        ours, theirs = ({*zip(it.seed_index, map(bytes, it.inputs), strict=True)} for it in suites[-2:])
        yield f"{row} {len(ours & theirs)} of {len(theirs)} findings are the same, bit for bit."


if __name__ == "__main__":
    timing.run_parts(lenets, header=timing.HEADER)
