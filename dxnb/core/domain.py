"""What a real input can be."""

import collections
import dataclasses
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.errors import Error

_LARGEST = 1e30
_HIGHEST_RATE = 2**29
_MOST_SHOWN = 4


@dataclasses.dataclass(frozen=True, repr=False)
class Domain:
    """Values from `low` to `high`, on a grid of `levels` evenly spaced ones if that is given.

    Each may be an array that broadcasts to one input: a value for each channel, say, or for each column of a table.
    In an array of levels, 0 stands for no grid.

    The rest says what the values are, so that they are shown and exported in their own way.

    Attributes:
        names: For a table, the name of each column.
        sample_rate: For an audio clip, its samples in a second.
        steering: Whether they are a car's view. A model's first output is then radians, positive to the left.
    """

    low: Any
    high: Any
    levels: Any = dataclasses.field(default=None, kw_only=True)
    names: Any = dataclasses.field(default=None, kw_only=True)
    sample_rate: int | None = dataclasses.field(default=None, kw_only=True)
    steering: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        low, high = checks.amounts("low", self.low), checks.amounts("high", self.high)
        levels = np.zeros(()) if self.levels is None else checks.amounts("levels", self.levels)
        try:
            np.broadcast_shapes(low.shape, high.shape, levels.shape)
        except ValueError:
            raise Error(
                f"low, high and levels have the shapes {low.shape}, {high.shape} and {levels.shape}. "
                "Give each one value, or one for every channel or feature."
            ) from None
        if (low > high).any() or (low == high).all():
            raise Error(
                f"low={checks.brief(self.low)} is not below high={checks.brief(self.high)}. Pass the least value first."
            )
        if max(np.abs(low).max(), np.abs(high).max()) > _LARGEST:
            raise Error(
                f"low={checks.brief(self.low)} to high={checks.brief(self.high)} is more than a model can compute "
                "with. Pass the range of real inputs, since steps are a share of it."
            )
        if not levels.ndim:
            checks.optional_count("levels", checks.plain(self.levels))
        if ((levels == 1) | (levels < 0) | (levels > 2**62) | (levels % 1 != 0)).any():
            raise Error(f"levels={checks.brief(self.levels)} is no grid. Pass 2 or more, such as 256 for 8-bit pixels.")
        object.__setattr__(self, "low", checks.plain(self.low))
        object.__setattr__(self, "high", checks.plain(self.high))
        object.__setattr__(self, "levels", None if self.levels is None else checks.plain(levels.astype(np.int64)))
        object.__setattr__(self, "names", None if self.names is None else checks.names("names", self.names, "column"))
        object.__setattr__(self, "sample_rate", checks.optional_count("sample_rate", self.sample_rate))
        if self.names and (twice := collections.Counter(self.names).most_common(1)[0])[1] > 1:
            raise Error(f"names= holds {twice[0]!r} more than once. Give each column its own.")
        if self.sample_rate and self.sample_rate > _HIGHEST_RATE:
            raise Error(
                f"{option('sample_rate', self.sample_rate)} is more than a WAV file holds. Pass it in hertz: 16000, "
                "say."
            )
        if sum((self.names is not None, self.sample_rate is not None, checks.flag("steering", self.steering))) > 1:
            raise Error(
                f"names=, {option('sample_rate')} and steering= describe a table, an audio clip and a frame. Pass one "
                "of them."
            )

    def _to_json(self) -> dict[str, Any]:
        grid = {"low": self.low, "high": self.high, "levels": self.levels}
        return {**grid, "names": self.names, "sample_rate": self.sample_rate, "steering": self.steering}

    def __repr__(self) -> str:
        options = {name: getattr(self, name) for name in ("levels", "sample_rate", "steering")}
        given = "".join(f", {name}={_shown(value)}" for name, value in options.items() if value)
        return f"Domain({_shown(self.low)}, {_shown(self.high)}{given}{', names=[...]' if self.names else ''})"


def _shown(value: Any) -> str:
    if not isinstance(value, tuple):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"[{', '.join(map(_shown, value[:_MOST_SHOWN]))}{', ...' if len(value) > _MOST_SHOWN else ''}]"
