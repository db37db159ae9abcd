"""The in-graph side of measuring: variables on the device, and the ops that update and count them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from dxnb.backends.base import Backend, adapt, xp
from dxnb.backends.records import Structure
from dxnb.core import memory
from dxnb.core.arguments import option
from dxnb.core.errors import Error, OutOfMemory
from dxnb.core.types import Array, Model, Tensor, Variable
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.criteria.base import State, Zeros
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.signals import Signals
from dxnb.model.activations import Activations
from dxnb.model.cache import cached
from dxnb.model.forward import FusedPass
from dxnb.model.layout import Layout

# The shared variables, then each criterion's own.
Variables: TypeAlias = list[dict[str, Variable]]
Blueprint: TypeAlias = list[dict[str, Zeros | Array]]
# Reading the state back needs a second copy of it, and the model needs room too.
_SHARE_OF_FREE_MEMORY = 0.4


class Collector:
    """Holds no state itself, so that one traced graph serves many measurements."""

    def __init__(self, backend: Backend, layout: Layout, criteria: Sequence[Criterion]) -> None:
        self.backend = backend
        self.layout = layout
        self.criteria = tuple(criteria)
        self.needs_extremes = any(criterion._needs_extremes for criterion in criteria)
        self.counts = backend.compile(self._counts)

    def blueprint(self, profile: Profile | None) -> Blueprint:
        shared: dict[str, Zeros | Array] = {
            "n_inputs": np.zeros((), np.int64),
            "n_unsound": np.zeros((), np.int64),
            "lowest": np.full(self.layout.size, np.inf, np.float32),
            "highest": np.full(self.layout.size, -np.inf, np.float32),
        }
        parts = [shared, *(criterion._variables(self.layout, profile) for criterion in self.criteria)]
        self._check_fits(parts)
        return parts

    def _check_fits(self, blueprint: Blueprint) -> None:
        sizes = [sum(map(_n_bytes, part.values())) for part in blueprint]
        free = memory.free()
        if sum(sizes) > _SHARE_OF_FREE_MEMORY * free:
            largest = self.criteria[sizes[1:].index(max(sizes[1:]))]
            raise Error(
                f"{option('criteria')} has {largest}, whose state for {self.layout.size:,} neurons would take "
                f"{sum(sizes) / 1e9:,.1f} GB, and as much again to read; {free / 1e9:,.1f} GB is free. "
                f"Lower k, count fewer {option('layers')}, or use {option('neurons', repr('channel'))}."
            )

    def states(self, variables: Variables) -> list[tuple[Criterion, State]]:
        return [(c, {**variables[0], **own}) for c, own in zip(self.criteria, variables[1:], strict=True)]

    def update(self, activations: Activations, variables: Variables) -> None:
        signals = Signals(activations, self.layout, max(criterion._rank for criterion in self.criteria))
        shared = variables[0]

        def take_hits() -> None:
            for criterion, state in self.states(variables):
                criterion._update(state, signals)
            xp.assign(shared["lowest"], xp.minimum(shared["lowest"], signals.lowest))
            xp.assign(shared["highest"], xp.maximum(shared["highest"], signals.highest))

        def count_inputs() -> None:
            xp.assign_add(shared["n_unsound"], xp.count_nonzero(~signals.finite_inputs))
            xp.assign_add(shared["n_inputs"], xp.length(signals.finite_inputs))

        # Last, because TKNP writes its ring at the count so far, and a batch that is tried again must count once.
        self.backend.in_order(take_hits, count_inputs)

    def _counts(self, variables: Variables) -> Tensor:
        """The inputs seen, then the hits of each criterion but TKNP, whose patterns the host counts."""
        hits = [c._count(state, self.layout) for c, state in self.states(variables) if not c._counts_patterns]
        return xp.stack([variables[0]["n_inputs"], *hits])


def collecting_pass(
    model: Model, structure: Structure, layout: Layout, criteria: tuple[Criterion, ...]
) -> tuple[Collector, FusedPass]:
    """Kept with the model as one entry, since each look into its cache walks all of its layers."""

    def made() -> tuple[Collector, FusedPass]:
        collector = Collector(adapt(model).backend, layout, criteria)
        return collector, FusedPass(model, structure, layout, collector.update, with_extremes=collector.needs_extremes)

    return cached(model, ("cover", layout, criteria), made)


def _n_bytes(item: Zeros | Array) -> int:
    return item.length * np.dtype(item.dtype).itemsize if isinstance(item, Zeros) else item.nbytes


def initial_value(backend: Backend, item: Zeros | Array) -> Tensor:
    if isinstance(item, Zeros):
        return backend.xp.full([item.length], np.zeros((), item.dtype), item.dtype)
    return backend.xp.asarray(item)


def allocate(backend: Backend, blueprint: Blueprint) -> Variables:
    try:
        return [{name: backend.variable(item) for name, item in part.items()} for part in blueprint]
    except OutOfMemory:
        size = sum(_n_bytes(item) for part in blueprint for item in part.values())
        raise Error(
            f"{option('criteria')} needs {size / 1e9:,.1f} GB of state, which the device cannot hold. "
            f"Lower k, or count fewer {option('layers')}."
        ) from None
