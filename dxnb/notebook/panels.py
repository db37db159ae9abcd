"""One coverage result in one cell: the live widget, and the still image that stays in the saved notebook."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dxnb.core.domain import Domain
from dxnb.core.errors import summarize_error, warn
from dxnb.core.text import printable
from dxnb.core.types import Model
from dxnb.coverage.result import Coverage
from dxnb.coverage.watch import Watch
from dxnb.notebook.findings import Findings
from dxnb.notebook.input_sample import InputSample, MonitorInputs
from dxnb.notebook.outputs import SavedRevisions, ViewOutputs
from dxnb.notebook.pacing import Pace

if TYPE_CHECKING:
    from dxnb.notebook.session import Session
    from dxnb.notebook.widgets.coverage import AtHand, CoverageView

_SHARE_OF_TIME = 0.04


class Panel:
    """Shows a coverage view in a cell, and keeps its saved image up to date."""

    def __init__(
        self,
        session: "Session",
        model: Model | None,
        x: Any,
        domain: Domain | None = None,
        train: InputSample | None = None,
    ) -> None:
        self.is_closed = False
        self._session = session
        self._model: Callable[[], Model | None] = weakref.ref(model) if model is not None else lambda: None
        self._x, self._domain, self._train = x, domain, train
        self.findings = Findings()  # Shown from the next update on.
        self._view: CoverageView | None = None
        self._outputs: ViewOutputs | None = None
        self._lock = threading.RLock()
        self._pace = Pace(_SHARE_OF_TIME)

    def tick(self, read: Callable[[], Coverage], status: str = "measuring", *, pausing: bool = False) -> None:
        """Update the widget, unless it was updated a moment ago."""
        if self._session.has_widgets and (self._pace.is_due(pausing=pausing) or status == "detached"):
            with self._pace.updating():
                self._draw(read(), status)

    def show(self, coverage: Coverage, status: str) -> None:
        """Update the widget now, and leave the still for later."""
        if self._session.has_widgets:
            self._draw(coverage, status)

    def finish(self, coverage: Coverage, status: str = "") -> None:
        if not self._session.has_widgets:
            print(self.findings.text(f"Detached. {coverage}" if status == "detached" else str(coverage)))
            return
        self._draw(coverage, status)
        self.update_still()

    def update_still(self, saved: SavedRevisions | None = None) -> None:
        if self._view is not None and self._outputs is not None and not self.is_closed:
            self._outputs.update_still(self._view, saved)

    def catch_up(self) -> None:
        """Called after every cell."""

    def withdraw(self) -> None:
        if self._outputs is not None:
            self._outputs.withdraw()
        self.close()

    def close(self) -> None:
        self.is_closed, self._x, self._train, self.findings = True, None, None, Findings()
        if self._view is not None:
            self._view.close()

    def _draw(self, coverage: Coverage, status: str) -> None:
        from dxnb.notebook.widgets.coverage import CoverageView

        with self._lock:
            if self._view is None:
                self._view = CoverageView(coverage, status, self._at_hand, self._session.rest)
                self._outputs = ViewOutputs(self._view.model_id)
            else:
                self._view.show(coverage, status)
            self._view.show_findings(self.findings)

    def _at_hand(self) -> "AtHand":
        from dxnb.notebook.widgets.coverage import AtHand

        session, x = self._session, self._x.seen if isinstance(self._x, MonitorInputs) else self._x
        source = " that the monitor saw" if isinstance(x, InputSample) else ""
        is_busy, model = session.is_running_a_cell, self._model()
        return AtHand(model, x, is_busy, source, session.keep, self._domain, self._train, session.name_of)


class LivePanel(Panel):
    """Follows a monitor, for as long as it is attached."""

    def __init__(self, session: "Session", watch: Watch, inputs: MonitorInputs) -> None:
        super().__init__(session, watch.model(), inputs, inputs.domain, inputs.train)
        self._watch: Watch | None = watch
        self._drawn: object = None
        if session.has_widgets:
            watch.observers.append(self._hear)
            self.catch_up()
        elif watch.attached:
            print(printable(f"Monitoring {watch.model_name}."))

    def _read(self, watch: Watch) -> Coverage:
        self.findings = Findings.of(watch)
        return watch.coverage()

    def _hear(self, pausing: bool) -> None:
        if (watch := self._watch) is None:
            return
        try:
            self.tick(functools.partial(self._read, watch), _status(watch), pausing=pausing)
        except Exception as error:  # A broken image must not end the user's training run.
            self._let_go()
            warn(f"The coverage view stopped updating: {summarize_error(error)}. The monitor itself goes on.")

    def catch_up(self) -> None:
        if (watch := self._watch) is None:
            return
        if watch.model() is None:
            watch.detach(quietly=True)
        state = watch.revision, watch.attached
        if state != self._drawn and (self._session.has_widgets or not watch.attached):
            self._drawn = state
            self.finish(self._read(watch), _status(watch))
        if not watch.attached:
            self._let_go()

    def close(self) -> None:
        self._let_go()
        super().close()

    def _let_go(self) -> None:
        if self._watch is not None and self._hear in self._watch.observers:
            self._watch.observers.remove(self._hear)
        self._watch = None


def _status(watch: Watch) -> str:
    return "live" if watch.attached else "detached"
