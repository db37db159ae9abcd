"""What the results that go into a `.dxnb` file share."""

import copy
import os
from typing import Any, ClassVar, Self

from dxnb.core.display import Displayable
from dxnb.core.types import Array
from dxnb.store import archive


class Saveable(Displayable):
    """The base class of results that can be saved."""

    _kind: ClassVar[str]  # As a file's header names it.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.dxnb` file, which holds no model. An earlier file is replaced only once the new one is whole."""
        archive.write(path, self._kind, *self._stored())

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and the arrays."""
        raise NotImplementedError

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        raise NotImplementedError


class WithSettings(Saveable):
    """A result that also says how it was made."""

    _settings: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """How it was made, with every default filled in."""
        return copy.deepcopy(self._settings)
