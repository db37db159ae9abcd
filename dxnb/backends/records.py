"""What crosses the seam between a back end and the rest: plain records, and the hooks that watch a call."""

import dataclasses
import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, TypeAlias

from dxnb.backends.tensorflow import layer_kinds, tree
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Layer, Model, Tensor
from dxnb.model.layout import NeuronGroup

# "sigmoids" is a mean or a concatenation of several.
ENDINGS = ("softmax", "sigmoid", "sigmoids", "linear", "unknown")
PASS_BUILD = "Pass build=, a function that makes a new model of the same layers."
Settings: TypeAlias = dict[tuple[int, str], Hashable]  # By a layer's id and an attribute's name.
NARROW = ("uint8", "int8", "uint16", "int16")  # Pixels and samples, which float32 holds exactly.


@dataclasses.dataclass(frozen=True)
class Output:
    position: int  # Among the model's leaves.
    shape: tuple[int | None, ...]
    channel_axis: int
    precision: str


@dataclasses.dataclass(frozen=True)
class Structure:
    architecture: str
    outputs: tuple[Output, ...]  # One for each call of a leaf that has neurons.
    left_out: tuple[tuple[str, str], ...]
    rows_are_known: bool  # False if tracing lost the batch size, as splitting text does.

    @property
    def values_per_input(self) -> int:
        return sum(math.prod(size or 1 for size in output.shape) for output in self.outputs)

    def n_calls(self, group: NeuronGroup, neurons: str) -> int:
        own = (output for output in self.outputs if output.position == group.position)
        return sum(width_of(output.shape, output.channel_axis, neurons) == group.width for output in own)

    def groups(self, model: Model, neurons: str) -> list[NeuronGroup]:
        """A shared layer is one group, unless its calls differ in width (one ReLU used all over, say)."""
        leaves = tree.leaves(model)
        keys = UniqueKeys()
        for leaf in leaves:
            keys.claim(leaf.key)
        groups: dict[tuple[int, int], NeuronGroup] = {}
        for output in self.outputs:
            leaf = leaves[output.position]
            width = width_of(output.shape, output.channel_axis, neurons)
            if width is None:
                raise Error(
                    f"neurons='element' needs outputs of one size, but layer {leaf.key!r} puts out "
                    f"{output.shape}. Pass neurons='channel', or inputs of a fixed size."
                )
            if (output.position, width) not in groups:
                again = any(position == output.position for position, _ in groups)
                groups[output.position, width] = NeuronGroup(
                    key=keys.claim(leaf.key) if again else leaf.key,
                    kind=type(leaf.layer).__name__,
                    width=width,
                    squashed=layer_kinds.ends_squashed(leaf.layer),
                    **vars(output),
                )
        return list(groups.values())


def width_of(shape: tuple[int | None, ...], channel_axis: int, neurons: str) -> int | None:
    sizes = shape if neurons == "element" or not shape else (shape[channel_axis],)
    return None if None in sizes else math.prod(size or 0 for size in sizes)


@dataclasses.dataclass
class LayerValues:
    values: Tensor  # (inputs, neurons)
    present: Tensor | None = None  # False for padding. None: all are there.
    floor: Tensor | None = None  # (inputs, 1): the least value in the whole output.
    ceiling: Tensor | None = None


@dataclasses.dataclass(frozen=True)
class Leaf:
    key: str
    layer: Layer


class Head(NamedTuple):
    """The output that is judged, among all of a model's."""

    name: str
    position: int
    n_heads: int

    def labels(self, y: Any, argument: str = "y") -> Any:
        """Its own, of labels for every output in a dict or list, as `fit` takes them."""
        if isinstance(y, Mapping):
            if self.name not in y and not len(y) == self.n_heads == 1:
                raise Error(f"{argument} has the keys {list(y)}, and the output is {self.name!r}. Add its labels.")
            return y[self.name] if self.name in y else next(iter(y.values()))
        return y[self.position] if self.is_for_each(y) else y

    def is_for_each(self, y: Any) -> bool:
        if isinstance(y, list | tuple):
            return len(y) == self.n_heads > 1 and all(len(getattr(part, "shape", ())) for part in y)
        return isinstance(y, Mapping)


def named_head(outputs: Mapping[str | int, Any], output: str | int | None) -> str | int | None:
    if output in outputs:
        return output
    return list(outputs)[output] if isinstance(output, int) and 0 <= output < len(outputs) else None


class LossHint(NamedTuple):
    """What the loss that an output was compiled with says of it."""

    task: str | None = None
    takes_logits: bool = False


def check_build(build: object) -> None:
    if build is not None and (not callable(build) or isinstance(build, keras.Model)):
        raise Error(f"build={checks.brief(build)} is no function. {PASS_BUILD}")
