"""Try a model on a few inputs, to learn what its output is and that it is steady."""

from typing import NamedTuple

import numpy as np

from dxnb.backends.base import is_tensor, xp
from dxnb.backends.functions.outputs import are_shares
from dxnb.backends.records import Head, LossHint, named_head
from dxnb.core import nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, summarize_error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data import batches
from dxnb.model.cache import cached
from dxnb.model.runner import ModelRunner, is_smooth


class Probe(NamedTuple):
    """What a trial has shown of the output that is judged."""

    values: Array  # (a few inputs, width)
    rank: int  # Of one input's output, not counting axes of length 1.
    ending: str
    has_gradient: bool
    has_output: bool  # Is the one that `output=` names among the model's own?
    head: Head
    loss: LossHint
    shape: tuple[int, ...]  # Of one input's output.


def run_probe(runner: ModelRunner, sample: Nest) -> Probe:
    """`sample` may be a function of the runner, where each model takes inputs of its own."""
    trial, sample = _Trial(runner), sample(runner) if callable(sample) else sample
    if runner.preprocess is None:
        # The facts depend on the dtypes: the same model has a gradient by floats, and none by uint8.
        dtypes = tuple(str(getattr(part, "dtype", None)) for part in nests.flatten(sample))
        trial = cached(runner.model, ("probe", runner.output, runner.name, runner.axes, dtypes), lambda: trial)
    try:
        with runner.adapter.state_preserved():
            values, again, alone = map(trial.values, (sample, sample, batches.sliced(sample, 0, 1)))
    except (Error, Warning):  # The user may have made warnings raise.
        raise
    except Exception as error:
        cause = summarize_error(error)
        raise Error(
            f"{argument('x')} does not run through model {runner.name!r}: {cause}. Pass what the model takes."
        ) from None
    _check_steady(runner, values, again, alone)
    rank, loss = sum(size > 1 for size in values.shape[1:]), runner.adapter.loss_hint(*trial.head[:2])
    rows = values.reshape(len(values), -1)
    ending = "softmax" if runner.is_function and rank == 1 and are_shares(rows) else trial.ending
    return Probe(rows, rank, ending, trial.has_gradient, trial.has_output, trial.head, loss, values.shape[1:])


class _Trial:
    """A compiled pass, and the facts that were seen while it was traced."""

    ending: str
    has_gradient: bool
    has_output: bool
    head: Head

    def __init__(self, runner: ModelRunner) -> None:
        self._runner = runner
        self._compiled = runner.backend.compile(self._probe, eager=runner.is_eager)

    def values(self, x: Nest) -> Array:
        return xp.to_numpy(self._compiled(x))

    def _probe(self, x: Nest) -> Tensor:
        runner, smooth = self._runner, list(filter(is_smooth, nests.flatten(x)))
        with (tape := runner.backend.tape()):
            for part in smooth:
                tape.watch(part)
            outputs = runner.watched(x, None)
        output, heads = runner.head(outputs), runner.adapter.heads(outputs)
        if not is_tensor(output) or len(output.shape) == 0:
            raise Error(
                f"model {runner.name!r} has no row of output for each input. Choose another with {option('output')}."
            )
        try:
            gradients = tape.gradient(output, smooth) if smooth and xp.is_floating(output) else []
        except LookupError:  # An op on the way has none.
            gradients = []
        name = named_head(heads, runner.output)
        position = 0 if name is None else list(heads).index(name)
        self.head, self.has_output = Head(str(list(heads)[position]), position, len(heads)), name is not None
        self.ending, self.has_gradient = runner.backend.ending(output), any(it is not None for it in gradients)
        return xp.astype(output, "float32")


def _check_steady(runner: ModelRunner, values: Array, again: Array, alone: Array) -> None:
    leeway = runner.rounding_error * np.abs(values[np.isfinite(values)]).max(initial=1e-3)
    if not np.allclose(values, again, rtol=0, atol=leeway, equal_nan=True):
        raise Error(
            f"model {runner.name!r} answers differently each time, so no result would hold. "
            "Switch its randomness off at inference: look for training=True in its call."
        )
    if alone.shape != values[:1].shape or not np.allclose(values[:1], alone, rtol=0, atol=leeway, equal_nan=True):
        raise Error(
            f"What model {runner.name!r} says of one input depends on the others in its batch, so no result would "
            f"hold. Look for training=True in its call, or for statistics of the batch in {option('preprocess')}."
        )
