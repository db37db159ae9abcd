"""Which neurons a result speaks of. Plain data: no model, no TensorFlow."""

import bisect
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

from dxnb.backends.records import Structure, width_of
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.keys import UniqueKeys

CONVENTIONS = {
    "channel": "A neuron is one channel of a layer's output, averaged over space or time.",
    "element": "A neuron is one single value of a layer's output.",
}


@dataclasses.dataclass(frozen=True)
class NeuronGroup:
    """The neurons of one layer."""

    key: str
    kind: str  # The layer's class.
    position: int  # Its place in the architecture, which survives renaming.
    width: int
    shape: tuple[int | None, ...]  # One input's output.
    channel_axis: int  # Within `shape`.
    squashed: bool  # Ends in a softmax or sigmoid, whose smallest values are still precise.
    precision: str  # The dtype that it computes in.

    @property
    def identity(self) -> tuple[int, int]:
        return self.position, self.width

    @property
    def is_scalar(self) -> bool:
        return all(size == 1 for size in self.shape)


@dataclasses.dataclass(frozen=True)
class Layout:
    """The counted layers in the order they run. Their neurons, end to end, index every flat array."""

    model_name: str
    neurons: str
    architecture: str
    groups: tuple[NeuronGroup, ...]
    left_out: tuple[tuple[str, str], ...] = ()  # (layer key, reason)

    @functools.cached_property
    def widths(self) -> list[int]:
        return [group.width for group in self.groups]

    @functools.cached_property
    def starts(self) -> list[int]:
        return list(itertools.accumulate(self.widths, initial=0))[:-1]

    @property
    def size(self) -> int:
        return sum(self.widths)

    @functools.cached_property
    def identities(self) -> list[tuple[int, int]]:
        return [group.identity for group in self.groups]

    def spans(self) -> Iterator[tuple[NeuronGroup, slice]]:
        for group, start in zip(self.groups, self.starts, strict=True):
            yield group, slice(start, start + group.width)

    def place_of(self, neuron: int) -> tuple[int, int]:
        """From an index into a flat array to the layer's number and the index within it."""
        layer = bisect.bisect_right(self.starts, neuron) - 1
        return layer, neuron - self.starts[layer]

    def name_of(self, neuron: int) -> str:
        layer, index = self.place_of(neuron)
        return f"{self.groups[layer].key}[{index}]"

    def columns_of(self, groups: Sequence[NeuronGroup]) -> list[slice]:
        """Where the same layers, perhaps under other names, lie in this layout."""
        spans = {group.identity: span for group, span in self.spans()}
        if missing := [group.key for group in groups if group.identity not in spans]:
            raise Error(
                f"{option('profile')} has no ranges for the neurons of layer {missing[0]!r}. Make the profile with the "
                f"same {option('layers')} and inputs of the same size, or leave {option('layers')} out to follow the "
                "profile."
            )
        return [spans[group.identity] for group in groups]

    def to_json(self) -> dict[str, Any]:
        groups = [
            {
                "key": group.key,
                "kind": group.kind,
                "position": group.position,
                "width": group.width,
                "shape": group.shape,
                "channel_axis": group.channel_axis,
                "squashed": group.squashed,
                "precision": group.precision,
            }
            for group in self.groups
        ]
        model = {"model_name": self.model_name, "neurons": self.neurons, "architecture": self.architecture}
        return {**model, "groups": groups, "left_out": self.left_out}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        groups = tuple(
            NeuronGroup(
                key=str(group["key"]),
                kind=str(group["kind"]),
                position=int(group["position"]),
                width=int(group["width"]),
                shape=tuple(None if size is None else int(size) for size in group["shape"]),
                channel_axis=int(group["channel_axis"]),
                squashed=bool(group["squashed"]),
                precision=str(group["precision"]),
            )
            for group in saved["groups"]
        )
        if saved["neurons"] not in CONVENTIONS or any(group.width < 1 for group in groups):
            raise ValueError("its neurons are not described properly")
        left_out = tuple((str(key), str(reason)) for key, reason in saved["left_out"])
        return cls(str(saved["model_name"]), saved["neurons"], str(saved["architecture"]), groups, left_out)


def neuron_groups(structure: Structure, neurons: str) -> list[NeuronGroup]:
    """A shared layer is one group, unless its calls differ in width (one ReLU used all over, say)."""
    keys = UniqueKeys()
    for leaf in structure.leaves:
        keys.claim(leaf.key)
    groups: dict[tuple[int, int], NeuronGroup] = {}
    for output in structure.outputs:
        leaf = structure.leaves[output.position]
        width = width_of(output.shape, output.channel_axis, neurons)
        if width is None:
            raise Error(
                f"{option('neurons', repr('element'))} needs outputs of one size, but layer {leaf.key!r} puts out "
                f"{output.shape}. Pass {option('neurons', repr('channel'))}, or inputs of a fixed size."
            )
        if (output.position, width) not in groups:
            again = any(position == output.position for position, _ in groups)
            key, shape, axis = keys.claim(leaf.key) if again else leaf.key, output.shape, output.channel_axis
            groups[output.position, width] = NeuronGroup(
                key, leaf.kind, output.position, width, shape, axis, leaf.is_squashed, output.precision
            )
    return list(groups.values())


def n_calls(structure: Structure, group: NeuronGroup, neurons: str) -> int:
    own = (output for output in structure.outputs if output.position == group.position)
    return sum(width_of(output.shape, output.channel_axis, neurons) == group.width for output in own)
