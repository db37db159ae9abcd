"""What crosses the seam between a back end and the rest: plain records, and the hooks that watch a call."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from dxnb.core.errors import Error
from dxnb.core.types import Layer, Nest, Tensor

# "sigmoids" is a mean or a concatenation of several.
ENDINGS = ("softmax", "sigmoid", "sigmoids", "linear", "unknown")
PASS_BUILD = "Pass build=, a function that makes a new model of the same layers."
Settings: TypeAlias = dict[tuple[int, str], Hashable]  # By a layer's id and an attribute's name.
NARROW = ("uint8", "int8", "uint16", "int16")  # Pixels and samples, which float32 holds exactly.


@dataclasses.dataclass(frozen=True)
class Output:
    """What one call of a leaf puts out for one input."""

    position: int  # Among the model's leaves.
    shape: tuple[int | None, ...]
    channel_axis: int
    precision: str


class LeafFacts(NamedTuple):
    """A layer that has no children, or weights of its own."""

    key: str
    kind: str  # Its class.
    is_squashed: bool  # It ends in a softmax or sigmoid.
    has_weights: bool


@dataclasses.dataclass(frozen=True)
class Structure:
    """Which of a model's layers run, in what order, and what each puts out."""

    architecture: str
    leaves: tuple[LeafFacts, ...]
    outputs: tuple[Output, ...]  # One for each call of a leaf that has neurons.
    left_out: tuple[tuple[str, str], ...]  # A layer's key, and why it has none.
    rows_are_known: bool  # False if tracing lost the batch size, as splitting text does.

    @property
    def values_per_input(self) -> int:
        return sum(math.prod(size or 1 for size in output.shape) for output in self.outputs)


def width_of(shape: tuple[int | None, ...], channel_axis: int, neurons: str) -> int | None:
    sizes = shape if neurons == "element" or not shape else (shape[channel_axis],)
    return None if None in sizes else math.prod(size or 0 for size in sizes)


@dataclasses.dataclass
class LayerValues:
    """The neurons of one layer's output."""

    values: Tensor  # (inputs, neurons)
    present: Tensor | None = None  # False for padding. None: all are there.
    floor: Tensor | None = None  # (inputs,): the least value in the whole output.
    ceiling: Tensor | None = None


@dataclasses.dataclass(frozen=True)
class Leaf:
    """A layer that has no children or has weights of its own, under its unique key."""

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


class Judged(NamedTuple):
    """What training needs to know of a model that has no loss of its own."""

    head: Head
    task: str
    ending: str
    seed: int


def named_head(outputs: Mapping[str | int, Any], output: str | int | None) -> str | int | None:
    if output in outputs:
        return output
    return list(outputs)[output] if isinstance(output, int) and 0 <= output < len(outputs) else None


class LossHint(NamedTuple):
    """What the loss that an output was compiled with says of it."""

    task: str | None = None
    takes_logits: bool = False


class InputSpec(NamedTuple):
    """An input that a model declares."""

    name: str
    shape: tuple[int | None, ...]  # With the batch axis.
    dtype: str


class Dataset(NamedTuple):
    """A source of batches that is read from its start."""

    items: Callable[[], Iterator[Any]]  # Raises ModelError if the framework fails on one.
    is_endless: bool = False
    shuffles: bool = False  # As far as can be told without reading it.
    is_pipeline: bool = False  # It can be read again, and its steps can be seen.
    may_hide_shuffle: bool = False  # One of those steps cannot be seen into.


class Version(NamedTuple):
    """What compiled functions of a model are built from."""

    parts: list[Any]  # Objects, which count by their identity.
    settings: Settings


class LayerCall(Protocol):
    """One call of one layer, after it has run."""

    layer: Layer
    inputs: Nest
    output: Tensor  # The first, if there are several. A hook may put another here, and the model goes on with that.

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The output's. Reading `output` itself may cost a copy."""

    @property
    def has_kernel(self) -> bool:
        """Is it a leaf that multiplies its input by weights?"""


class Hook(Protocol):
    """Watches one call of a model."""

    def note(self, call: Any) -> None:
        """It is given each LayerCall."""

    def finish(self) -> None:
        """The user's call has returned. A hook that is passed to `forward` does not hear this."""


class Neurons(Protocol):
    """How one layer's output divides into neurons."""

    @property
    def width(self) -> int: ...

    @property
    def channel_axis(self) -> int: ...

    @property
    def squashed(self) -> bool: ...


class ModelCall(NamedTuple):
    """One of the user's own calls of a model, as it begins."""

    inputs: Nest
    training: bool | Tensor  # A tensor where it is known only when the compiled function runs.
    is_direct: bool  # It runs at once, and is no step of `predict`, `evaluate` or `fit`.
    structure: Callable[[], Structure]


class Listener(Protocol):
    """Hears of the user's own calls of a model."""

    def begin(self, call: ModelCall) -> Hook | None: ...

    def call_began(self, x: Any) -> None:
        """Of `predict`, `evaluate`, `fit` and their like."""

    def batch_ended(self) -> None: ...

    def settle(self) -> None:
        """A run of calls that were not direct has ended."""

    def epoch_ended(self, epoch: int) -> None: ...

    def call_ended(self, method: str, *, failed: bool) -> None: ...
