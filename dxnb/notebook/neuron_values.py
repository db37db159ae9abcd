"""One neuron's value on each of the inputs that a coverage view has at hand."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.backends.base import adapt, is_tensor, xp
from dxnb.core import nests
from dxnb.core.errors import Error
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.coverage.readers import value_reader
from dxnb.coverage.result import Coverage
from dxnb.data import batches, order
from dxnb.data.model_batches import ModelBatches
from dxnb.model.forward import default_batch_size, structure_of
from dxnb.notebook.input_sample import MOST_ROWS, InputSample, Part

_MOST_BATCHES = 40  # Of the default size, so that a large model answers in seconds too.
_CHECKED_AT_ONCE = 64
_MOST_BYTES = 2**28  # Of one array or dataset, held while a click is answered.


class Input(NamedTuple):
    """One input, with the neuron's value on it."""

    value: float
    number: int | None  # Its place among the inputs, where that means something.
    batch: list[Any]  # The arrays of the batch that it came in.
    row: int


class NeuronValues(NamedTuple):
    """The inputs that were looked at, and a phrase that says which those are."""

    inputs: list[Input]  # Those with a finite value, highest first.
    scope: str  # Such as "a sample of 10,000 of 60,000 inputs".
    columns: list[str] | None


def neuron_values(coverage: Coverage, layer: int, index: int, model: Model, x: Any) -> NeuronValues:
    """`x` is an InputSample, or whatever `cover` takes. Of a long array it reads a sample, of a dataset the start."""
    sample = x if isinstance(x, InputSample) else _sample_of_array(model, x)
    parts = [Part(x, None)] if sample is None else [it for part in sample.parts() if (it := _readable(model, part))]
    has_places = sample is None and not order.shuffles(x)
    inputs: list[Input] = []
    with adapt(model).state_preserved():
        for part in parts:
            for place, (value, batch, row) in enumerate(_values(coverage, layer, index, model, part.x)):
                number = place if has_places else None if part.numbers is None else int(part.numbers[place])
                inputs.append(Input(value, number, batch, row))
    scope = plural(len(inputs), "input")
    if sample is None:
        is_whole = not batches.is_stream(x) and len(inputs) == batches.length_of(batches.sliceable(x))
        scope = scope if is_whole else f"the first {scope}"
    elif any(part.numbers is None for part in parts):
        scope = f"a sample of {scope}"
    elif len(inputs) < sample.n_rows:
        scope = f"a sample of {len(inputs):,} of {plural(sample.n_rows, 'input')}"
    finite = sorted((it for it in inputs if np.isfinite(it.value)), key=lambda it: -it.value)
    return NeuronValues(finite, scope, batches.columns_of(x) if sample is None else sample.columns)


def highest_measured(coverage: Coverage, layer: int, index: int) -> float:
    """Over every input that was measured, at hand or not. Minus infinity before the first."""
    return float(coverage._data.seen[1, coverage._data.layout.starts[layer] + index])


def distinct(inputs: list[Input], most: int) -> list[Input]:
    """The first few, without those that came in an earlier call or epoch too."""
    found: dict[object, Input] = {}
    for it in inputs:
        if len(found) == most:
            break
        is_numeric = all(is_tensor(part) and xp.is_dense(part) and xp.dtype_name(part) != "string" for part in it.batch)
        key = tuple(np.asarray(part[it.row]).tobytes() for part in it.batch) if is_numeric else id(it)
        found.setdefault(key, it)
    return list(found.values())


def _sample_of_array(model: Model, x: Any) -> InputSample | None:
    """None for what can only be read from its start."""
    read = ModelBatches(model, x, batch_size=None, max_batches=MOST_ROWS)
    size = default_batch_size(structure_of(model, read.sample()))
    most = min(MOST_ROWS, _MOST_BATCHES * size)
    if read.is_stateful or (read.total(size) or 0) <= most:
        return None
    sample = InputSample(most, _MOST_BYTES)
    sample.add(model, x)
    return sample


def _readable(model: Model, part: Part) -> Part | None:
    """Without the rows that hold NaN, unless the model fills it in: a monitor has left those out too."""
    arrays = [] if part.numbers is None else nests.flatten(part.x)
    flags = [np.isfinite(array).reshape(len(array), -1).all(1) for array in arrays if array.dtype.kind == "f"]
    if part.numbers is None or (is_finite := np.all(flags, 0)).all():
        return part
    try:
        for _ in ModelBatches(model, part.x, batch_size=None, max_batches=None).read(_CHECKED_AT_ONCE):
            pass
    except Error:
        rows = nests.map_structure(lambda array: array[is_finite], part.x)
        return Part(rows, part.numbers[is_finite]) if is_finite.any() else None
    return part


def _values(coverage: Coverage, layer: int, index: int, model: Model, x: Any) -> Iterator[tuple[float, list[Any], int]]:
    layout = dataclasses.replace(coverage._data.layout, groups=coverage._data.layout.groups[layer : layer + 1])
    source = ModelBatches(model, x, batch_size=None, max_batches=MOST_ROWS)
    structure = structure_of(model, source.sample())
    read_values = value_reader(model, structure, layout)
    n_rows = n_bytes = 0
    for batch, length in itertools.islice(source.read(default_batch_size(structure)), _MOST_BATCHES):
        arrays = nests.flatten(batch)
        values: Array = read_values(batch)[:, index]
        yield from ((value, arrays, row) for row, value in enumerate(values.tolist()))
        n_rows += length
        n_bytes += 4 * sum(math.prod(size or 0 for size in part.shape) for part in arrays if part is not None)
        if n_rows >= MOST_ROWS or n_bytes >= _MOST_BYTES:
            return
