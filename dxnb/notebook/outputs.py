"""The two outputs of a view: the widget, and after it the still image that stays in the saved notebook."""

import operator
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from IPython.display import DisplayHandle

if TYPE_CHECKING:
    from dxnb.notebook.widgets.opening import Opening

_NOTHING = {"text/plain": ""}
# For each view in a notebook that is being saved, the revision of its still there.
SavedRevisions = Mapping[str, int]


class ViewOutputs:
    """The display handles of one view."""

    def __init__(self, view_id: str) -> None:
        self._view_id = view_id
        self._widget, self._still = DisplayHandle(), DisplayHandle()
        self._drawn_from: tuple[object, ...] = ()
        self._bundle, self._revision = _NOTHING, 0
        self._lock = threading.RLock()  # A save is answered beside the running cell.
        reference = {"version_major": 2, "version_minor": 1, "model_id": view_id}
        self._widget.display({"application/vnd.jupyter.widget-view+json": reference, **_NOTHING}, raw=True)
        self._still.display(_NOTHING, raw=True, metadata=self._metadata())

    def update_still(self, view: "Opening", saved: SavedRevisions | None = None) -> None:
        """Draw it if the view has changed. Send it then, and also if the notebook has missed it."""
        from dxnb.notebook import stills

        with self._lock:
            views = list(view.with_those_below())
            state = tuple(part for each in views for part in each.still_state())
            if len(state) != len(self._drawn_from) or any(map(operator.is_not, state, self._drawn_from)):
                self._drawn_from = state
                pictures, texts = zip(*(each.still() for each in views), strict=True)
                whole = stills.Stack([it._repr_png_() for it in pictures]) if len(views) > 1 else pictures[0]
                self._bundle = stills.still_of_view(whole, "\n\n".join(texts), self._view_id)
                self._revision += 1
            elif (saved or {}).get(self._view_id, self._revision) == self._revision:
                return
            self._still.update(self._bundle, raw=True, metadata=self._metadata())

    def withdraw(self) -> None:
        for output in (self._widget, self._still):
            output.update(_NOTHING, raw=True)

    def _metadata(self) -> dict[str, object]:
        """JupyterLab forgets display ids with the page, so labextension/src/plugin/stills.ts finds a still by this."""
        return {"dxnb": {"view": self._view_id, "revision": self._revision}}
