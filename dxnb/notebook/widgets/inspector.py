"""The inspector."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import traitlets

from dxnb.notebook.inspector import scene
from dxnb.notebook.inspector.inspection import Inspection, Look
from dxnb.notebook.widgets.commanded import Commanded, bundle

if TYPE_CHECKING:
    from dxnb.plots.drawing import ResultFigure


class Inspector(Commanded):
    """The widget of `%dnn_excite`."""

    _esm, _css = bundle("inspector.js"), bundle("inspector.css")

    network = traitlets.Dict().tag(sync=True)

    def __init__(self, inspection: Inspection, on_rest: Callable[[], None]) -> None:
        super().__init__(inspection.lock, on_rest)
        self.network = scene.network(inspection)
        self.inspection = inspection
        self._drawn: Look | None = None
        self.refresh()

    def still(self) -> tuple["ResultFigure", str]:
        from dxnb.notebook.inspector.figure import inspector_still

        return inspector_still(self.inspection)

    def _carry_out(self, message: dict[str, Any]) -> None:
        name, value = message["name"], message["value"]
        if name == "cell":
            name, value = "neuron", scene.neuron_at(self.inspection.look, value["layer"], value["index"])
        self.inspection.change(name, value)

    def _draw(self) -> None:
        if (look := self.inspection.look) is not self._drawn:
            self.scene = scene.scene(self.inspection)
            self._drawn = look
