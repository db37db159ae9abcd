"""The tensors of a search, each with a row for every seed that is in the batch."""

from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, cast

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import nests
from dxnb.core.types import Array, Nest, Tensor

NestT = TypeVar("NestT", bound=Nest)


class SearchBatch(TypedDict, total=False):
    """A compiled function takes only the keys that it needs, and gives only those that it changes."""

    seeds: Tensor
    x: Tensor  # The iterate, which is continuous.
    candidate: Tensor  # Its copy on the domain's grid, which is what the models see.
    allowed: Tensor  # Is the candidate still inside the constraint?
    has_moved: Tensor
    labels: Tensor
    target: Tensor  # The model or class that the seed aims at, or -1 if that is still to be chosen.

    # From the evaluator.
    outputs: Tensor  # (seeds, models, width)
    goal_met: Tensor
    clearance: Tensor  # (seeds, models): above 0 in all, the goal is not met. NaN if the goal cannot say.
    seed_clearance: Tensor  # That of the seed itself.
    cotangent: Tensor  # The gradient by the outputs.
    terms: Tensor  # Of the objective.
    gradient: Tensor
    has_gradient: Tensor
    neuron_values: Tensor  # (seeds, models): of the neurons in `neurons`.
    covers: Tensor  # (seeds, models), in a guided search: is each of those covered?
    has_failed: Tensor  # At this step or an earlier one.
    fails: Tensor  # There "goal_met" also asks for all of them, and this does not.

    # From the host, for one call.
    n_steps: Tensor
    fresh: Tensor  # Is the candidate the seed itself?
    neurons: Tensor  # (seeds, models): the uncovered neuron that each aims at, or -1.
    draws: Tensor  # Random numbers from 0 to 1.
    share: Tensor  # Of the way from the seed to `x`.

    # Each is a NamedTuple of tensors, which its owner defines.
    goal_state: Any
    step_state: Any
    fallback: Any
    reference: Any  # What the step rule has worked out about each seed, for the goal to compare with.


Key: TypeAlias = Literal[
    "seeds", "x", "candidate", "allowed", "labels", "target", "outputs", "gradient", "goal_state", "reference",
    "n_steps", "fresh", "neurons", "step_state", "clearance", "seed_clearance",
    "has_failed",
]  # fmt: skip


def subset(batch: SearchBatch, *keys: Key) -> SearchBatch:
    """Those of the keys that it has."""
    return cast(SearchBatch, {key: batch[key] for key in keys if key in batch})


def gathered(batch: NestT, indices: Array) -> NestT:
    wanted = xp.asarray(indices.astype(np.int64), like=nests.flatten(batch)[0])
    return cast(NestT, nests.map_structure(lambda part: xp.take(part, wanted), batch))


def padded(values: Array) -> Array:
    """With its last value repeated, up to one of four lengths in each octave.

    A CPU's kernels are set up anew for each length of batch, which can take longer than running them.
    """
    block = 1 << max(0, len(values).bit_length() - 3)
    return np.pad(values, (0, -len(values) % block), "edge")


def concatenated(first: NestT, *others: NestT) -> NestT:
    return cast(NestT, nests.map_structure(lambda *parts: xp.concat(parts, 0), first, *others))


def joined(old: SearchBatch, new: SearchBatch) -> SearchBatch:
    """The rows of both, under the keys of `new`, whose seeds have not been evaluated yet."""
    return concatenated(cast(SearchBatch, {key: part for key, part in old.items() if key in new}), new)
