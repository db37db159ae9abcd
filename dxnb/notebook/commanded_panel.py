"""One commanded view in one cell: the live widget, and the still picture that stays in the saved notebook."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dxnb.notebook.outputs import ViewOutputs

if TYPE_CHECKING:
    from dxnb.notebook.widgets.commanded import Commanded


class CommandedPanel:
    def __init__(self, make_view: Callable[[Callable[[], None]], "Commanded"], on_rest: Callable[[], None]) -> None:
        """`make_view` is given what to call when the user pauses, which calls `on_rest` too."""
        self._on_rest = on_rest
        self._pictured: object = None
        self._view: Commanded | None = make_view(self._rest)
        self._outputs = ViewOutputs(self._view.view_id)
        self._keep_still()

    @property
    def is_closed(self) -> bool:
        return self._view is None

    def catch_up(self) -> None:
        """Called after every cell, which may have moved a search on."""
        if self._view is not None:
            self._view.refresh()
            self._keep_still()

    def close(self) -> None:
        if self._view is not None:
            self._view.close()
        self._view = self._pictured = None

    def _rest(self) -> None:
        self._on_rest()
        self._keep_still()

    def _keep_still(self) -> None:
        if (view := self._view) is not None:
            with view.lock:
                if view.scene is not self._pictured:
                    self._pictured = view.scene
                    self._outputs.keep_still(*view.still())
