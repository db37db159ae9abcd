"""What every criterion provides."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor, Variable
from dxnb.coverage.signals import Signals
from dxnb.model.layout import Layout, NeuronGroup

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile

# A criterion's own variables, and the shared "lowest", "highest" and "n_inputs".
State: TypeAlias = Mapping[str, Variable]


class Zeros(NamedTuple):
    """A variable of zeros, described so that its size is known before it is allocated."""

    length: int
    dtype: str


@dataclasses.dataclass(frozen=True)
class Criterion:
    """A frozen value. Its underscored methods are the collector's side, and no part of the public API."""

    name: ClassVar[str]
    _needs_profile: ClassVar[bool] = False
    _unit: ClassVar[str] = "neurons"
    _counts_patterns: ClassVar[bool] = False  # Its figure is then a count, which belongs to no one neuron or layer.

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._shown_settings().items())
        return f"{type(self).__name__}({settings})"

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments, under the keys that files hold."""
        raise NotImplementedError

    def _shown_settings(self) -> dict[str, object]:
        """The first setting, and the others where they are not the default."""
        defaults = type(self)()._settings()
        settings = enumerate(self._settings().items())
        return {name: value for place, (name, value) in settings if not place or value != defaults[name]}

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _meaning(self) -> str:
        """One sentence for a reader who has not met the criterion."""
        raise NotImplementedError

    @property
    def _slots(self) -> int:
        """How many things there are to hit in each neuron."""
        return 1

    def _total(self, n_neurons: int) -> int | None:
        """How many things there are to hit in so many neurons. Patterns have no total."""
        return None if self._counts_patterns else n_neurons * self._slots

    @property
    def _rank(self) -> int:
        """How many of each layer's highest neurons it looks at."""
        return 0

    @property
    def _needs_extremes(self) -> bool:
        """Does it read each layer's least and greatest output?"""
        return False

    def _can_reach(self, group: NeuronGroup) -> bool:
        return True

    def _variables(self, layout: Layout, profile: "Profile | None") -> dict[str, Zeros | Array]:
        return {}

    def _update(self, state: State, signals: Signals) -> None:
        """Take in one batch, inside the graph."""

    def _items(self, state: State, signals: Signals) -> Tensor:
        """What each input hits by itself, as `Signals.items` gives it."""
        raise NotImplementedError

    def _reached(self, state: State, layout: Layout) -> Tensor:
        """What has been hit: neurons × slots values, each 0 or 1, neuron by neuron."""
        raise NotImplementedError

    def _count(self, state: State, layout: Layout) -> Tensor:
        return xp.sum(xp.astype(self._reached(state, layout), "int64"))
