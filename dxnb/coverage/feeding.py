"""Feed batches to a compiled pass, with a progress bar for long runs."""

from collections.abc import Callable

from dxnb import progress
from dxnb.model.batches import Batches
from dxnb.model.network import default_batch_size, states_preserved
from dxnb.model.runtime import Model, Nest
from dxnb.model.survey import Survey


def feed(model: Model, survey: Survey, batches: Batches, step: Callable[[Nest], object], label: str | None) -> None:
    """`label=None` shows no bar."""
    size = default_batch_size(survey)
    with progress.bar(label, batches.total(size), "inputs") as bar, states_preserved(model):
        for batch, length in batches.read(size):
            step(batch)
            bar.update(length)
