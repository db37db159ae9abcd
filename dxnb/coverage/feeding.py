"""Feed batches to a compiled pass, with a progress bar for long runs."""

from collections.abc import Callable

from dxnb import progress
from dxnb.model.batches import Batches, sliced
from dxnb.model.halving import Halver
from dxnb.model.network import default_batch_size, states_preserved
from dxnb.model.runtime import Model, Nest
from dxnb.model.survey import Survey


def feed(model: Model, survey: Survey, batches: Batches, step: Callable[[Nest], object], label: str | None) -> None:
    """`label=None` shows no bar."""
    size, halver = default_batch_size(survey), Halver()

    def feed_one(batch: Nest, length: int) -> None:
        if batches.is_stateful:  # Each row has a state of its own.
            step(batch)
        else:
            halver.map(lambda start, count: step(sliced(batch, start, count)), length)

    with progress.bar(label, batches.total(size), "inputs") as bar, states_preserved(model) as held:
        reading = batches.read(size)
        # An interrupt takes effect between two batches, so that none is half counted.
        while item := held.lifted(lambda: next(reading, None)):
            feed_one(*item)
            bar.update(item[1])
