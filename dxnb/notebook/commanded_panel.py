"""One commanded view in one cell: the live widget, and the still image that stays in the saved notebook."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dxnb.notebook.outputs import SavedRevisions, ViewOutputs

if TYPE_CHECKING:
    from dxnb.notebook.widgets.commanded import Commanded

_LOCK_TIMEOUT = 1  # Seconds. A cell that runs the view's search holds its lock, and a save must not wait for that.


class CommandedPanel:
    """Shows a stepper, an inspector, a pad or a guide in a cell, and keeps its saved image up to date."""

    def __init__(self, make_view: Callable[[Callable[[], None]], "Commanded"], on_rest: Callable[[], None]) -> None:
        """`make_view` is given `on_rest`, to call when the user pauses."""
        self._view: Commanded | None = make_view(on_rest)
        self._outputs = ViewOutputs(self._view.view_id)

    @property
    def is_closed(self) -> bool:
        return self._view is None

    def catch_up(self) -> None:
        """Called after every cell, which may have moved a search on."""
        if self._view is not None:
            for view in self._view.with_those_below():
                view.refresh()

    def update_still(self, saved: SavedRevisions | None = None) -> None:
        if (view := self._view) is not None and view.lock.acquire(timeout=_LOCK_TIMEOUT):
            try:
                self._outputs.update_still(view, saved)
            finally:
                view.lock.release()

    def close(self) -> None:
        if self._view is not None:
            self._view.close()
        self._view = None
