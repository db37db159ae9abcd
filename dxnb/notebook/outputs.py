"""The two outputs of a view: the widget, and after it the still picture that stays in the saved notebook."""

from typing import TYPE_CHECKING

from IPython.display import DisplayHandle

if TYPE_CHECKING:
    from dxnb.notebook.drawing import ResultFigure

_NOTHING = {"text/plain": ""}


class ViewOutputs:
    def __init__(self, view_id: str) -> None:
        self._view_id = view_id
        self._widget, self._still = DisplayHandle(), DisplayHandle()
        reference = {"version_major": 2, "version_minor": 1, "model_id": view_id}
        self._widget.display({"application/vnd.jupyter.widget-view+json": reference, **_NOTHING}, raw=True)
        self._still.display(_NOTHING, raw=True)

    def keep_still(self, figure: "ResultFigure", text: str) -> None:
        from dxnb.notebook import stills

        self._still.update(stills.still_of_view(figure, text, self._view_id), raw=True)

    def withdraw(self) -> None:
        for output in (self._widget, self._still):
            output.update(_NOTHING, raw=True)
