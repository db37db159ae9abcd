"""What inputs have hit under one criterion: flags for each neuron, or patterns that span all layers."""

import functools
from typing import Self, TypeAlias

import numpy as np

from dxnb.core.types import Array, frozen


class BitHits:
    """`n_slots` flags for each neuron. `array` has a row of packed bits for each, as files hold it."""

    def __init__(self, array: Array, n_slots: int) -> None:
        self.array, self.n_slots = frozen(array), n_slots

    @classmethod
    def shape(cls, n_neurons: int, n_slots: int) -> tuple[int, int]:
        return n_neurons, -(-n_slots // 8)

    @functools.cached_property
    def by_neuron(self) -> Array:
        """How many of each neuron's flags are set."""
        return np.asarray(np.bitwise_count(self.array).sum(1, dtype=np.int64))

    @property
    def count(self) -> int:
        return int(self.by_neuron.sum())

    def flags(self, neurons: slice | int = slice(None)) -> Array:
        return np.unpackbits(self.array[neurons], axis=-1, count=self.n_slots)

    def union(self, other: "Hits") -> Self:
        return type(self)(self.array | other.array, self.n_slots)

    def difference(self, other: "Hits") -> Self:
        return type(self)(self.array & ~other.array, self.n_slots)


class PatternHits:
    """Distinct patterns. `array` holds their sorted hashes."""

    def __init__(self, array: Array) -> None:
        self.array = frozen(array)

    @property
    def count(self) -> int:
        return len(self.array)

    def union(self, other: "Hits") -> Self:
        return type(self)(np.union1d(self.array, other.array))

    def difference(self, other: "Hits") -> Self:
        return type(self)(np.setdiff1d(self.array, other.array))


Hits: TypeAlias = BitHits | PatternHits
