"""A read-only mapping from layer keys, which suggests the nearest key when one is mistyped."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from dxnb.core import checks
from dxnb.core.errors import UnknownKey

T = TypeVar("T")


class ByLayer(Mapping[str, T]):
    """A value for each counted layer, by the layer's key."""

    def __init__(self, items: dict[str, T], why_empty: str = "") -> None:
        self._items, self._why_empty = items, why_empty

    def __getitem__(self, key: str) -> T:
        if not isinstance(key, str) or key not in self._items:
            unknown = f"{key!r} is not a counted layer. {checks.suggest(str(key), self._items)}"
            raise UnknownKey(self._why_empty or unknown)
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
