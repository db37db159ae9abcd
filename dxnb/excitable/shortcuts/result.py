"""The result of `dxnb.find_shortcuts`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import checks, display
from dxnb.core.domain import Domain
from dxnb.core.text import INCOMPLETE
from dxnb.core.types import Array
from dxnb.data.encoding import Encoding
from dxnb.data.space import Space
from dxnb.excitable.shortcuts import summary
from dxnb.excitable.shortcuts.shortcut import Shortcut
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Shortcuts(WithSettings):
    """The parts that decide a class by themselves. `dxnb.find_shortcuts` makes one, and `dxnb.load` opens one.

    Attributes:
        shortcuts: The worst first. Each has `label`, `box`, `column`, `flip_rate`, `control_rate` and `train_index`.
        notes: Whatever a reader should know.
        complete: False after an interrupt.
    """

    _kind = "shortcuts"

    def __init__(
        self,
        shortcuts: Sequence[Shortcut],
        domain: Domain,
        space: Space,
        *,
        class_names: list[str] | None,
        settings: dict[str, Any],
        notes: Sequence[str],
        complete: bool,
    ) -> None:
        self.shortcuts, self.complete = list(shortcuts), complete
        self.notes = [*notes, *([] if complete else [INCOMPLETE])]
        self._domain, self._class_names, self._settings, self._notes = domain, class_names, settings, list(notes)
        self._space = Space.of(domain, space.shape, space.dtype, space.feature_names, space.encoding)

    def plot(self, *, most: int = 3) -> "Figure":
        """A matplotlib figure of the worst: each part, the training inputs that carry it, and the flips."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        return summary.text(self)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header: dict[str, Any] = {
            "shortcuts": [],
            "domain": self._domain._to_json(),
            "shape": self._space.shape,
            "feature_names": self._space.feature_names,
            "encoding": self._space.encoding and self._space.encoding.to_json(),
            "class_names": self._class_names,
            "settings": self._settings,
            "notes": self._notes,
            "complete": self.complete,
        }
        arrays: dict[str, Array] = {}
        for place, shortcut in enumerate(self.shortcuts):
            own_header, own = shortcut._stored()
            header["shortcuts"].append(own_header)
            arrays |= archive.inside(f"shortcuts/{place}", own)
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        domain, shape = Domain(**header["domain"]), tuple(map(int, header["shape"]))
        encoding = header["encoding"] and Encoding.from_json(header["encoding"], shape)
        space = Space.of(domain, shape, np.dtype(float), archive.names_for(header["feature_names"]), encoding)
        shortcuts = [
            Shortcut._restore(saved.within(f"shortcuts/{place}"), own, space)
            for place, own in enumerate(header["shortcuts"])
        ]
        restored = cls(
            shortcuts,
            domain,
            space,
            class_names=archive.names_for(header["class_names"], *(it._evidence.host_labels for it in shortcuts)),
            settings=header["settings"],
            notes=[str(note) for note in header["notes"]],
            complete=bool(header["complete"]),
        )
        repr(restored)  # It reads the settings and the names, so that damage to them shows now.
        return restored
