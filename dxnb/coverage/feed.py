"""Feed a model's inputs to a compiled pass, with a progress bar for long runs."""

import functools
from collections.abc import Callable
from typing import Any

from dxnb.backends.base import adapt
from dxnb.core import progress
from dxnb.core.types import Model, Nest
from dxnb.coverage.request import Request
from dxnb.data.batches import sliced
from dxnb.data.model_batches import ModelBatches
from dxnb.model import fingerprints
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import default_batch_size, structure_of
from dxnb.model.loading import as_model


class Feed:
    """A model, its inputs, and the neurons that a request asks for. Run it once."""

    def __init__(self, model: Any, x: Any, request: Request, batch_size: int | None, max_batches: int | None) -> None:
        self.model: Model = as_model(model)
        self.backend, self.request = adapt(self.model).backend, request
        request.check_architecture(self.model)
        self.batches = ModelBatches(self.model, x, batch_size=batch_size, max_batches=max_batches)
        self.structure = structure_of(self.model, self.batches.sample())
        self.layout, self.profile = request.resolve(self.model, self.structure)

    @functools.cached_property
    def weights(self) -> str:
        return fingerprints.weights(self.model)

    def warn_of_another_profile(self) -> list[str]:
        """Gives the warnings for a result to keep. It sees other weights for itself."""
        self.request.warn_of_other_weights(self.weights)
        return self.request.warn_of_other_columns(self.batches.columns)

    def run(self, step: Callable[[Nest], object], label: str | None) -> None:
        """`label=None` shows no bar."""
        batches, size, splitter = self.batches, default_batch_size(self.structure), BatchSplitter()

        def feed_one(batch: Nest, length: int) -> None:
            if batches.is_stateful:  # Each row has a state of its own.
                step(batch)
            else:
                splitter.map(lambda start, count: step(sliced(batch, start, count)), length)

        label = label and f"{label} on the {self.backend.device_name()}"
        with progress.bar(label, batches.total(size), "inputs") as bar, adapt(self.model).state_preserved() as held:
            reading = batches.read(size)
            # An interrupt takes effect between two batches, so that none is half counted.
            while item := held.lifted(lambda: next(reading, None)):
                feed_one(*item)
                bar.update(item[1])
