"""A view that opens another below itself. labextension/src/shared/opened.ts is the other end."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

if TYPE_CHECKING:
    from dxnb.notebook.stills import Picture


class Opening(anywidget.AnyWidget):
    """The base class of the views. A click has no cell to display in, so what it opens lies within this view."""

    view_id = traitlets.Unicode().tag(sync=True)
    opened: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    below: "Opening | None" = None

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.view_id = self.model_id

    def open_below(self, view: "Opening", title: str, code: str) -> None:
        """In place of the one that was open. `code` opens the same in a cell of its own."""
        earlier, self.below = self.below, view
        self.opened = {"id": view.view_id, "title": title, "code": code}
        if earlier is not None:
            earlier.close()

    def close_below(self) -> None:
        if (earlier := self.below) is not None:
            self.below, self.opened = None, None
            earlier.close()

    def close(self) -> None:
        if self.below is not None:
            self.below.close()
        self.below = None
        super().close()

    def with_those_below(self) -> Iterator["Opening"]:
        view: Opening | None = self
        while view is not None:
            yield view
            view = view.below

    def refresh(self) -> None:
        """Called after every cell, which may have changed what the view shows."""

    def still_state(self) -> tuple[object, ...]:
        """The objects that the still is drawn from. It is drawn again when one has been replaced."""
        raise NotImplementedError

    def still(self) -> tuple["Picture", str]:
        """An image of the view, and its text."""
        raise NotImplementedError
