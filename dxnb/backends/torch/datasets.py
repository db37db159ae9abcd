"""A `DataLoader` or an `IterableDataset` as a source of batches."""

from collections.abc import Iterator, Mapping
from typing import Any

from torch.utils import data

from dxnb.backends.records import Dataset
from dxnb.backends.torch import errors

_LABELS = ("labels", "label")
_RANDOM = (data.RandomSampler, data.SubsetRandomSampler, data.WeightedRandomSampler)


def source(x: object) -> Dataset | None:
    if isinstance(x, data.DataLoader):
        return Dataset(lambda: _batches(x), shuffles=_shuffles(x))
    return Dataset(lambda: _batches(x)) if isinstance(x, data.IterableDataset) else None


def _shuffles(loader: Any) -> bool:
    samplers = (loader.sampler, loader.batch_sampler, getattr(loader.batch_sampler, "sampler", None))
    return any(isinstance(sampler, _RANDOM) or getattr(sampler, "shuffle", None) is True for sampler in samplers)


def _batches(batches: Any) -> Iterator[Any]:
    with errors.translating():
        yield from map(_with_labels_apart, batches)


def _with_labels_apart(batch: Any) -> Any:
    """Hugging Face keeps them in one dict with the inputs."""
    if not isinstance(batch, Mapping):
        return batch
    inputs = {name: part for name, part in batch.items() if name not in _LABELS}
    if not inputs or len(inputs) == len(batch):
        return dict(batch)
    labels = next(batch[name] for name in _LABELS if name in batch)
    return (inputs if len(inputs) > 1 else next(iter(inputs.values()))), labels
