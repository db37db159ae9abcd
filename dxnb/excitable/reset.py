"""`dxnb.reset_neurons`: test a blame by undoing it."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.errors import Error, warn
from dxnb.core.text import plural
from dxnb.core.types import Array, Model
from dxnb.data import batches, order
from dxnb.data.pairs import Pair, Pairs, as_tensors
from dxnb.data.reader import Limit
from dxnb.excitable.game import Game
from dxnb.excitable.game_layers import select_layers
from dxnb.model import non_finite
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import default_batch_size
from dxnb.model.group import make_group
from dxnb.model.layout import CONVENTIONS, NeuronGroup
from dxnb.model.runner import N_PROBED, check_alone, make_runners


def reset_neurons(
    model: Model,
    x: Any,
    perturbed: Any,
    chosen: Mapping[str, Any],
    *,
    neurons: str = "channel",
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
) -> Array:
    """The model's output for `perturbed`, with the chosen neurons at the activations that they have for `x`.

    Args:
        chosen: For a layer's key, the indices of its neurons, or flags: one for each neuron, or a row of them for each
            input, as in `{"fc1": ex.excitable["fc1"]}`.

    The other arguments are those of `dxnb.excite`.
    """
    if not isinstance(chosen, Mapping) or not chosen or not all(isinstance(key, str) for key in chosen):
        raise Error(f"chosen={checks.brief(chosen)} names no layer. Pass a dict such as {{'fc1': [3, 17]}}.")
    if perturbed is None:
        raise Error("perturbed=None, so there is nothing to undo. Pass a perturbed twin for each input.")
    neurons, size = (
        checks.choice("neurons", neurons, list(CONVENTIONS)),
        checks.optional_count("batch_size", batch_size),
    )
    runners, _alive = make_runners(model, preprocess, output)
    check_alone(runners)
    pairs = Pairs(runner := runners[0], x, perturbed, Limit(max_batches, size))
    structure = runner.structure_batch(sample := as_tensors(runner, pairs.sample(N_PROBED)))
    model_group = make_group(runners, sample, task, None, needs_gradient=False, needs_tolerance=False)
    game = Game.of(select_layers(model_group, structure, sample, neurons, None), None)
    keys = [group.key for group in game.layout.groups]
    if unknown := [key for key in chosen if key not in keys]:
        raise Error(f"chosen= names {unknown[0]!r}, which is no layer that plays. {checks.suggest(unknown[0], keys)}")
    flags = [_flags(chosen.get(group.key, []), group, pairs.count) for group in game.layout.groups]

    if order.shuffles(x) and any(part.ndim == 2 for part in flags):
        raise Error(f"chosen= has a row for each input, and x is a dataset that shuffles. {order.UNSHUFFLED}")
    for note in order.notes_on(x):
        warn(note)

    def reset(pair: Pair, start: int, count: int) -> Array:
        clean, twins = (batches.sliced(nest, start, count) for nest in (pair.x, pair.perturbed))
        recording = game.record(as_tensors(runner, clean), model_group.task.blank_labels(count))
        rows = np.hstack([_rows(part, pair.first + start, count) for part in flags])
        return np.asarray(game.reset(as_tensors(runner, twins, "perturbed"), recording, rows)[0])

    outputs, splitter = [], BatchSplitter()
    for pair in pairs.read(size or default_batch_size(structure)):
        outputs += splitter.map(functools.partial(reset, pair), pair.length)
    joined = np.concatenate(outputs)
    if count := int((~np.isfinite(joined.astype(np.float64)).reshape(len(joined), -1).all(1)).sum()):
        warn(non_finite.note(runner.name, runner.model, plural(count, "input"), "with those neurons reset"))
    return joined


def _flags(asked: Any, group: NeuronGroup, count: int | None) -> Array:
    """(neurons,) or (inputs, neurons). Repeated indices are refused: they are most likely flags written as 0 and 1."""
    try:
        given = np.asarray(list(asked) if isinstance(asked, set | range) else asked)
    except ValueError:
        given = np.asarray(None)
    if given.dtype == bool and given.shape in ((group.width,), (count or len(np.atleast_1d(given)), group.width)):
        return np.asarray(given)
    if given.ndim <= 1 and (given.dtype.kind in "iu" or not given.size):
        flags = np.isin(np.arange(group.width), given)
        if flags.sum() == given.size:
            return flags
    raise Error(
        f"chosen[{group.key!r}]={checks.brief(asked)} does not fit its "
        f"{group.width:,} neurons. Pass distinct indices from 0, a bool for each neuron, or such a row for each input."
    )


def _rows(flags: Array, first: int, count: int) -> Array:
    if flags.ndim == 2 and len(flags) < first + count:
        raise Error(f"chosen= has {len(flags):,} rows of flags, and x more inputs. Pass a row for each.")
    return flags[first : first + count] if flags.ndim == 2 else np.tile(flags, (count, 1))
