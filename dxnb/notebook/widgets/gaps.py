"""The view of gaps by themselves. The coverage view shows the same above its neurons."""

import threading
from collections.abc import Callable
from typing import Any

import traitlets

from dxnb.coverage.gaps.result import Gaps
from dxnb.notebook.gaps_scene import GapsScene
from dxnb.notebook.widgets.commanded import Commanded, bundle
from dxnb.plots.drawing import ResultFigure, figure_of


class GapsView(Commanded):
    """The widget that shows a Gaps. Its scene never changes, and `pointed` follows the pointer on the map."""

    _esm, _css = bundle("gaps.js"), bundle("gaps.css")

    pointed = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(self, gaps: Gaps, on_rest: Callable[[], None]) -> None:
        super().__init__(threading.RLock(), on_rest)
        self._gaps, self._parts = gaps, GapsScene(gaps)
        self.scene = self._parts.whole()

    def obey(self, message: dict[str, Any]) -> None:
        self.pointed = self._parts.pointed(message["point"])

    def still(self) -> tuple[ResultFigure, str]:
        return figure_of(self._gaps), repr(self._gaps)

    def _draw(self) -> None:
        """Nothing changes between cells."""
