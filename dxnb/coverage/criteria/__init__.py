"""The six criteria, and the ways a user names them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error, UnknownKey
from dxnb.coverage.criteria.base import Criterion
from dxnb.coverage.criteria.kmnc import KMNC
from dxnb.coverage.criteria.nbc import NBC
from dxnb.coverage.criteria.nc import NC
from dxnb.coverage.criteria.snac import SNAC
from dxnb.coverage.criteria.tknc import TKNC
from dxnb.coverage.criteria.tknp import TKNP
from dxnb.store.limits import Refusal

__all__ = ["KMNC", "NBC", "NC", "SNAC", "TKNC", "TKNP", "Criterion"]

BY_NAME: dict[str, type[Criterion]] = {cls.name: cls for cls in (NC, KMNC, NBC, SNAC, TKNC, TKNP)}
_BY_DEFAULT = (NC, KMNC, NBC, SNAC, TKNC, TKNP)  # Another here would change the results of existing programs.
Key: TypeAlias = str | Criterion
Choice: TypeAlias = Key | Iterable[Key] | None


def chosen(criteria: Choice, *, has_profile: bool) -> tuple[Criterion, ...]:
    """The `criteria=` argument. A bare name or class stands for its default settings."""
    if criteria is None:
        return tuple(cls() for cls in _BY_DEFAULT if has_profile or not cls._needs_profile)
    if isinstance(criteria, str):
        criteria = criteria.replace(",", " ").split()
    items = criteria if isinstance(criteria, Iterable) else [criteria]
    found = tuple(dict.fromkeys(map(_one, items)))
    if not found:
        raise Error("criteria=[] is empty. Pass at least one, such as dxnb.NC(0.5), or leave it out.")
    for criterion in found:
        if criterion._needs_profile and not has_profile:
            raise Error(
                f"{option('criteria')} has {criterion}, which compares with the training set, but "
                f"{option('profile', None)}. "
                + either(
                    "Pass profile=dxnb.profile(model, x_train), or --train x_train to the magic.",
                    "Pass --train or --profile.",
                )
            )
    return found


def _one(item: object) -> Criterion:
    if isinstance(item, Criterion):
        return item
    for name, cls in BY_NAME.items():
        if item is cls or (isinstance(item, str) and item.lower() == name):
            return cls()
    raise Error(
        f"{option('criteria')} has {checks.brief(item)}, which is no criterion. {checks.suggest(str(item), BY_NAME)}"
    )


def find(key: object, measured: Sequence[Criterion]) -> Criterion:
    """The one measured criterion that a name or a value stands for."""
    name = key.lower() if isinstance(key, str) else None
    matches = [c for c in measured if c.name == name or (isinstance(key, Criterion) and c == key)]
    if len(matches) > 1:
        raise UnknownKey(
            f"{key!r} is ambiguous: this result has {' and '.join(map(str, matches))}. "
            f"Name one in full, as in dxnb.{matches[0]}."
        )
    if not matches:
        lacks_profile = name in BY_NAME and BY_NAME[name]._needs_profile
        raise UnknownKey(
            f"{checks.brief(key)} was not measured: this result has {', '.join(map(str, measured))}. "
            f"Measure again with it in {option('criteria', ', and with a profile' if lacks_profile else '')}."
        )
    return matches[0]


def to_json(criterion: Criterion) -> dict[str, Any]:
    return {"name": criterion.name, "settings": criterion._settings()}


def from_json(saved: dict[str, Any]) -> Criterion:
    if isinstance(name := saved["name"], str) and name not in BY_NAME:
        raise Refusal(f"holds the criterion {checks.brief(name)}, which this dxnb does not know. Upgrade dxnb")
    return BY_NAME[name](**saved["settings"])
