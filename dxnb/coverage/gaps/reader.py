"""Run a model over a set of inputs, for each one's features and what the model says of it."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.backends.records import Structure
from dxnb.core import checks, progress
from dxnb.core.arguments import argument
from dxnb.core.errors import Error, ModelError, summarize_error
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.surprise.features import folded, informative
from dxnb.data.batches import is_stream, sliced
from dxnb.data.pairs import Pair, Pairs, as_tensors
from dxnb.data.reader import Limit
from dxnb.model import group, tasks
from dxnb.model.activations import HookPlan
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import choose_layout, default_batch_size, structure_of
from dxnb.model.layout import Layout, NeuronGroup, neuron_groups
from dxnb.model.predictor import PredictOptions
from dxnb.model.runner import N_PROBED, ModelRunner, check_alone, make_runners
from dxnb.model.selection import Selection

_N_LAYERS, _MOST_LAYERS = 4, 8  # The last ones, by default and of those that the user chose.
_WIDTH = 128
_ENOUGH_FLAT, _LARGEST_MAP = 48, 2**14


class FeatureReader:
    """Reads the last layers of one model, behind its preprocessing."""

    def __init__(
        self,
        model: Any,
        x: Any,
        options: PredictOptions,
        max_batches: int | None,
        layers: Selection | Layout,
        y: Any = None,
    ) -> None:
        """`x` shows what the inputs are like, and is left in `first` to be read. A layout is an earlier reader's."""
        runners, (self.model, *_) = make_runners(model, options.preprocess, options.output)
        check_alone(runners)
        self.runner = runner = runners[0]
        slots, given_size = runner.adapter.inputs(), checks.optional_count("batch_size", options.batch_size)
        fixed_size = slots[0].shape[0] if slots else None
        self.first = Pairs(runner, x, None, Limit(max_batches, given_size), y)
        sample = as_tensors(runner, self.first.sample(fixed_size or given_size or N_PROBED))
        inputs = runner.adapter.conformed(runner.adapter.arranged(runner.prepared(sample)))
        self.structure = structure_of(self.model, inputs)
        self.batch_size = given_size or fixed_size or default_batch_size(self.structure)
        self._limit = Limit(max_batches, self.batch_size)
        if max_batches and self.first.count:  # An array is cut as `cover` cuts it, by this model's batch size.
            self.first = self.pairs(x, y)
        self.is_one_size = not is_stream(x) or bool(slots and all(None not in slot.shape[1:] for slot in slots))
        self.layout = (
            _same_layers(self.model, self.structure, layers)
            if isinstance(layers, Layout)
            else _last_layers(self.model, self.structure, layers, is_one_size=self.is_one_size)
        )
        self.widths = [min(width, _WIDTH) for width in self.layout.widths]
        self.model_group = _group_of(runner, sample, options)
        self._graph = group.kept(runners, ("gaps", self.layout, self.model_group), self._compiled)

    @property
    def task(self) -> tasks.Task | None:
        return self.model_group.task if self.model_group else None

    def pairs(self, x: Any, y: Any = None) -> Pairs:
        return Pairs(self.runner, x, None, self._limit, y)

    def read(self, pairs: Pairs, take: Callable[[Pair, Array, Array], object]) -> None:
        """`take` is given each batch, its features, and for each input a class, a regressor's one value, or -1."""
        splitter, label = BatchSplitter(), f"Reading {argument('x')} on the {self.runner.backend.device_name()}"
        with progress.bar(label, pairs.count, "inputs") as bar, self.runner.adapter.state_preserved() as held:
            reading = pairs.read(self.batch_size)
            # An interrupt takes effect between two batches, so that none is half taken.
            while pair := held.lifted(lambda: next(reading, None)):
                parts = splitter.map(functools.partial(self._run, pair.x), pair.length)
                take(pair, *map(np.concatenate, zip(*parts, strict=True)))
                bar.update(pair.length)

    def _compiled(self) -> Callable[[Nest], tuple[Tensor, Tensor]]:
        plan = HookPlan(self.model, self.structure, self.layout, with_extremes=False)
        any_shape = self.layout.neurons == "channel" and not self.runner.adapter.needs_fixed_shape()
        read = functools.partial(_features_and_sayings, self.runner, plan, self.model_group)
        return self.runner.backend.compile(read, models=[self.model], any_shape=any_shape)

    def _run(self, x: Nest, start: int, size: int) -> tuple[Array, Array]:
        try:
            features, said = self._graph(as_tensors(self.runner, sliced(x, start, size)))
        except (ModelError, ValueError, TypeError) as error:
            raise Error(
                f"{argument('x')} does not run through the model: {summarize_error(error)}. Pass what the model takes."
            ) from None
        return np.asarray(features), np.asarray(said)


def _last_layers(model: Model, structure: Structure, layers: Selection, *, is_one_size: bool) -> Layout:
    chosen = choose_layout(model, structure, "channel", layers)
    last = [it for it, _ in informative(chosen)][-(_N_LAYERS if layers is None else _MOST_LAYERS) :]
    by_element = is_one_size and _needs_places(last) and _has_fixed_outputs(structure)
    return choose_layout(model, structure, "element" if by_element else "channel", [it.key for it in last])


def _needs_places(layers: list[NeuronGroup]) -> bool:
    """Where small feature maps go almost straight to the output, a few channels' means have lost what lies where."""
    maps = [it.shape for it in layers if len(it.shape) > 1]
    are_small = all(len(shape) == 3 and math.prod(size or 0 for size in shape) <= _LARGEST_MAP for shape in maps)
    return bool(maps) and are_small and sum(it.width for it in layers if len(it.shape) <= 1) < _ENOUGH_FLAT


def _has_fixed_outputs(structure: Structure) -> bool:
    """Does each layer run once, with an output of a known size?"""
    runs_once = len({output.position for output in structure.outputs}) == len(structure.outputs)
    return runs_once and all(None not in output.shape for output in structure.outputs)


def _same_layers(model: Model, structure: Structure, earlier: Layout) -> Layout:
    """By their places, since a model that is built again has other names."""
    if not set(earlier.identities) <= {it.identity for it in neuron_groups(structure, earlier.neurons)}:
        raise Error(f"{argument('x')} holds inputs of another size than the gaps were found on. Pass that size.")
    return choose_layout(model, structure, earlier.neurons, None, earlier)


def _group_of(runner: ModelRunner, sample: Nest, options: PredictOptions) -> group.ModelGroup | None:
    """None for a model whose outputs cannot be read, as where it has several or is random. It still has features."""
    if options.task == "segment":
        return None
    try:
        return group.make_group((runner,), sample, options.task, None, needs_gradient=False, needs_tolerance=False)
    except Error:
        if options.task is not None or options.output is not None:
            raise
        return None


def _features_and_sayings(
    runner: ModelRunner, plan: HookPlan, model_group: group.ModelGroup | None, x: Nest
) -> tuple[Tensor, Tensor]:
    outputs, activations = runner.run(x, plan)
    assert activations is not None
    layers = [folded(activations, [span], min(it.width, _WIDTH))[:, 0] for it, span in plan.layout.spans()]
    features = xp.concat(layers, 1)
    if model_group is None or (isinstance(model_group.task, tasks.Regress) and model_group.task.width > 1):
        return features, xp.full([xp.shape(features)[0]], tasks.NO_CLASS, "int64", like=features)
    values = model_group.comparable(0, runner.head(outputs))
    return features, values[:, 0] if isinstance(model_group.task, tasks.Regress) else xp.argmax(values, 1)
