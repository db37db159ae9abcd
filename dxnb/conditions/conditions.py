"""`dxnb.Conditions`: which changes could really happen to an input, and how far they may go."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from dxnb.conditions import applying, catalogue, text
from dxnb.conditions.base import Condition
from dxnb.conditions.change_set import ChangeSet
from dxnb.conditions.own import OwnFunction, own_condition
from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array
from dxnb.data.batches import as_array
from dxnb.data.space import Space


class Conditions:
    """Changes that could really happen to an image, an audio clip or a sentence, each with its limit.

    Only those that are named are used. `Conditions()` has mild defaults that suit the inputs.

    Args:
        rotate: Degrees either way. In a cause, positive is anticlockwise.
        shift: For images, pixels along each axis: a cause holds `(down, right)`. For audio, seconds either way.
        zoom: A share of the size, either way: 0.1 is from 90% to 110%.
        shear: Degrees either way. In a cause, positive leans to the right.
        blur: A Gaussian's σ, in pixels.
        motion: The pixels that the camera moves sideways during the exposure.
        brightness: An offset either way, as a share of the domain's range.
        contrast: A share of the contrast, either way.
        noise: Its σ, as a share of the domain's range for images, and of the clip's root mean square for audio.
        fog: The share of white where it is thickest.
        jpeg: The lowest quality, from 1 to 100.
        gain: Decibels either way.
        speed: A share of the speed, either way.
        muffle: The lowest cutoff of a low-pass filter, in hertz.
        clip: The share of the clip's peak that is cut off.
        typo: How many typos a sentence may get. A cause for text lists each edit as `(start, old, new)`.
        case: How many of its words may change their case.
        punctuation: How many punctuation marks may change.
        drop: How many of its words may be dropped.
        swap: How many pairs of its words may be swapped.
        **own: `name=(function, limit)`. `function(x, strength)` gets a NumPy batch in raw units and a number above 0,
            up to `limit`. It returns the changed batch, the same one every time.
    """

    _name: ClassVar[str] = "Conditions"

    def __init__(
        self,
        *,
        rotate: float | None = None,
        shift: float | None = None,
        zoom: float | None = None,
        shear: float | None = None,
        blur: float | None = None,
        motion: float | None = None,
        brightness: float | None = None,
        contrast: float | None = None,
        noise: float | None = None,
        fog: float | None = None,
        jpeg: int | None = None,
        gain: float | None = None,
        speed: float | None = None,
        muffle: float | None = None,
        clip: float | None = None,
        typo: int | None = None,
        case: int | None = None,
        punctuation: int | None = None,
        drop: int | None = None,
        swap: int | None = None,
        **own: Any,
    ) -> None:
        given = {name: value for name, value in locals().items() if name in catalogue.NAMES and value is not None}
        self._limits: dict[str, Any] = {}
        self._own: dict[str, OwnFunction | None] = {}  # None for a function that a saved file could not hold.
        for name, value in (own | given).items():
            if isinstance(value, tuple | list) and len(value) == 2 and callable(value[0]):
                self._own[name], self._limits[name] = value[0], checks.positive(f"The limit of {name}", value[1])
            else:
                self._limits[name] = _checked_limit(name, value)
        _check_one_kind(list(self._limits), self._own)

    def apply(
        self, x: Any, cause: Mapping[str, Any] | Sequence[Mapping[str, Any]], domain: Domain | None = None
    ) -> Any:
        """Change inputs by a cause, such as `{"rotate": -9.0, "blur": 0.5}`. That rebuilds a finding from its seed.

        Args:
            x: One input or a batch, in raw units, or sentences.
                Pass a single image whose channels come first as `x[None]`.
            cause: One for all inputs, or a list with one for each. It may go beyond the limits.
            domain: The result is clipped to it and rounded to its levels. By default it is inferred from `x`, so pass
                `suite.domain` to rebuild a finding.

        Returns:
            An array of the shape of `x`. Where a cause changes nothing, that is the input itself.
        """
        causes = [cause] if isinstance(cause, Mapping) else cause
        if not isinstance(causes, Sequence | np.ndarray) or not all(isinstance(each, Mapping) for each in causes):
            raise Error(f"cause={checks.brief(cause)} is no cause. Pass a dict such as {{'blur': 0.5}}, or a list.")
        if text.is_text(x):
            return text.applied(x, cause)
        inputs = _as_array(x)
        names = {*self._limits, *(name for each in causes for name in each)} - set(self._own)
        is_one = isinstance(cause, Mapping) and applying.is_one_input(inputs.shape, names, domain)
        batch = inputs[None] if is_one else inputs
        if isinstance(cause, Mapping):
            causes = [cause] * len(batch)
        if len(causes) != len(batch):
            raise Error(f"cause= holds {len(causes):,} causes for {len(batch):,} inputs. Pass one, or one for each.")
        changed = applying.apply_causes(batch, causes, domain, self._own) if len(batch) else batch.copy()
        return changed[0] if is_one else changed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conditions) and (self._limits, self._own) == (other._limits, other._own)

    def __hash__(self) -> int:
        return hash(frozenset(self._limits.items()))

    def __repr__(self) -> str:
        def shown(name: str) -> str:
            limit = repr(self._limits[name]).removesuffix(".0")
            function = getattr(self._own.get(name), "__name__", "")
            return f"({function if function.isidentifier() else '...'}, {limit})" if name in self._own else limit

        return f"Conditions({', '.join(f'{name}={shown(name)}' for name in self._limits)})"

    @property
    def _is_text(self) -> bool:
        return any(name in catalogue.FOR_TEXT and name not in self._own for name in self._limits)

    def _fitted(self, space: Space, *, in_place: bool = False) -> ChangeSet:
        """For these inputs, or an error if it does not suit them. `in_place` is for labels of each pixel or step."""
        if not self._limits:
            return Conditions(**catalogue.default_limits(space, in_place=in_place))._fitted(space)  # type: ignore[arg-type]
        built_in = [name for name in self._limits if name not in self._own]
        for name in built_in:
            catalogue.check_suits(name, space)
            if in_place and name in catalogue.MOVING:
                raise Error(f"{name}= moves an input's content away from the labels of its places. Leave it out.")
        suited = catalogue.by_name(catalogue.stages_for(space))
        members = [own_condition(name) for name in self._own] + [suited[name] for name in suited if name in built_in]
        for member in members:
            _check_range(member, self._limits[member.name])
        if "shift" in built_in:
            _check_shift(self._limits["shift"], space)
        members = [member for member in members if self._limits[member.name] not in (0, member.mildest)]
        if not members:
            raise Error(f"{self!r} allows no change. Pass other limits, or Conditions() for mild defaults.")
        return ChangeSet(self, members, space)

    def _to_json(self) -> dict[str, Any]:
        return {"name": self._name, "limits": dict(self._limits), "own": list(self._own)}

    @classmethod
    def _from_json(cls, saved: Mapping[str, Any]) -> Self:
        limits, own = saved["limits"], saved["own"]
        conditions = cls(**{name: limit for name, limit in limits.items() if name not in own})
        conditions._limits = {name: checks.positive(name, limits[name]) for name in own} | conditions._limits
        conditions._own = dict.fromkeys(own)
        return conditions


def _checked_limit(name: str, value: object) -> float:
    if name not in catalogue.NAMES:
        advice = "" if callable(value) else f"{checks.suggest(name, catalogue.NAMES)} "
        raise Error(
            f"{name}={checks.brief(value)} is no condition. {advice}For one of your own, pass {name}=(function, limit)."
        )
    if name in catalogue.FOR_TEXT or name == "jpeg":
        limit: float = checks.count(name, value, least=0)
    else:
        limit = checks.number(name, value, least=0)
    if meanings := [known[name] for known in (catalogue.FOR_IMAGES, catalogue.FOR_AUDIO) if name in known]:
        _check_range(max(meanings, key=lambda condition: condition.most), limit)
    return limit


def _check_range(condition: Condition, limit: float) -> None:
    if limit > condition.most:
        raise Error(f"{condition.name}={limit:g} is too large. Pass up to {condition.most:g}, as {condition.unit}.")


def _check_shift(limit: float, space: Space) -> None:
    length = min(space.image_size) if space.image_size else space.shape[0] / (space.sample_rate or 1)
    if limit >= length:
        unit = "pixels" if space.image_size else "seconds"
        raise Error(f"shift={limit:g} would leave nothing of an input of {length:g} {unit}. Pass fewer {unit}.")


def _check_one_kind(names: list[str], own: Mapping[str, object]) -> None:
    """A function of the user's changes arrays, so it goes with images or audio."""
    built_in = set(names) - set(own)
    kinds = [catalogue.FOR_IMAGES, catalogue.FOR_AUDIO] + ([] if own else [catalogue.FOR_TEXT])
    if not any(built_in <= set(kind) for kind in kinds):
        raise Error(
            f"{', '.join(f'{name}=' for name in names)} are not all for one kind of input. Make one Conditions each "
            "for images, audio and text."
        )


def _as_array(x: Any) -> Array:
    try:
        inputs = as_array(x)
    except (TypeError, ValueError):
        inputs = np.asarray(None)
    if inputs.dtype.kind not in "biuf" or not inputs.ndim:
        raise Error(f"x={checks.brief(x)} is no input. Pass an image, an audio clip or a sentence, or a batch of them.")
    return inputs
