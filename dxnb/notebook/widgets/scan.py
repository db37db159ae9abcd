"""The cards of a scan."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from dxnb.audit.problem import View
from dxnb.audit.result import Scan
from dxnb.audit.scanner import Scanner
from dxnb.core.errors import Error, summarize_error
from dxnb.notebook.scan.closer_look import CloserLook, Line
from dxnb.notebook.scan.opening import opened
from dxnb.notebook.scan.scene import ScanScene
from dxnb.notebook.widgets.commanded import Commanded, bundle
from dxnb.plots.drawing import ResultFigure, figure_of

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

_NAMES: dict[View, str] = {"coverage": "The coverage view", "stepper": "The stepper", "inspector": "The inspector"}


class ScanView(Commanded):
    """The widget of `%dnn_scan`. A Scan by itself holds no model, so its cards open no views."""

    _esm, _css = bundle("scan.js"), bundle("scan.css")

    def __init__(self, scan: Scan, scanner: Scanner | None, session: "Session", on_rest: Callable[[], None]) -> None:
        super().__init__(threading.RLock(), on_rest)
        self._scanner, self._session, self._parts = scanner, session, ScanScene()
        self._lines: dict[int, dict[View, Line]] = {}  # By card.
        self._opened_from: int | None = None
        self.show(scan, scanner.waiting if scanner else ())

    def show(self, scan: Scan, waiting: Sequence[str] = ()) -> None:
        """`waiting` holds the kinds of check that are still to run."""
        with self.lock:
            self._scan, self._waiting = scan, waiting
            try:
                self._draw()
            except Exception as error:  # It must not end the scan, as an interrupt must.
                self.error = f"The cards could not be drawn. {type(error).__name__}: {summarize_error(error)}."

    def still_state(self) -> tuple[object, ...]:
        return (self._scan,)

    def still(self) -> tuple[ResultFigure, str]:
        return figure_of(self._scan), repr(self._scan)

    def _carry_out(self, message: dict[str, Any]) -> None:
        card, view = message["problem"], message["view"]
        self._opened_from = card
        self.close_below()
        if self._session.is_running_a_cell:
            raise Error("A cell is running. Click again when it has finished.")
        line = self._lines[card][view]
        self.open_below(opened(line, self._session), f"{_NAMES[view]}, on {line.about}", line.call.line(line.magic))

    def _draw(self) -> None:
        scene = self._parts.of(self._scan, self._waiting)
        try:
            for card in {it["id"] for it in scene["problems"]} - set(self._lines):
                if self._scanner is not None and not self._waiting:
                    self._lines[card] = CloserLook(self._scanner, self._parts.problem(card)).lines()
        finally:  # A card is worth seeing without its buttons too.
            views = {str(card): list(lines) for card, lines in self._lines.items()}
            self.scene = {**scene, "views": views, "openedFrom": self._opened_from}
