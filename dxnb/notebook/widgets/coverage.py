"""The coverage view."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import traitlets

from dxnb.core.domain import Domain
from dxnb.core.errors import Error, summarize_error, warn
from dxnb.core.types import Model
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.result import Coverage
from dxnb.generate.suite import Suite
from dxnb.notebook import drift_scene, neuron_details, neuron_search, scene
from dxnb.notebook.findings import GAPS_KEPT_AS, Findings
from dxnb.notebook.gaps_scene import GapsScene
from dxnb.notebook.input_sample import InputSample, is_at_hand
from dxnb.notebook.widgets.commanded import bundle
from dxnb.notebook.widgets.inspector import Inspector
from dxnb.notebook.widgets.opening import Opening

if TYPE_CHECKING:
    from dxnb.notebook.stills import Picture


class AtHand(NamedTuple):
    """The model and the inputs with which a coverage view can search for an input."""

    model: Model | None
    x: Any
    is_busy: bool = False  # Is a cell running?
    source: str = ""  # Which inputs these are, to end a caption.
    keep: Callable[[str, object], None] = lambda name, value: None  # Gives the user a result under a name.
    domain: Domain | None = None
    train: InputSample | None = None
    name_of: Callable[[object], str | None] = lambda value: None  # Its expression in the notebook.

    def obstacle(self, purpose: str) -> str | None:
        if self.model is None or not (is_at_hand(self.x) or self.train):
            return f"The inputs are not at hand. Measure with %dnn_cover MODEL INPUTS to {purpose}."
        return f"Click again when the cell has finished to {purpose}." if self.is_busy else None


class CoverageView(Opening):
    """The widget that shows a Coverage, and follows it while it grows."""

    _esm, _css = bundle("coverage.js"), bundle("coverage.css")

    network = traitlets.Dict().tag(sync=True)
    progress = traitlets.Dict().tag(sync=True)
    neuron = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    gaps: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    pointed: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    drift: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    # The browser sets these two.
    criterion = traitlets.Int(0).tag(sync=True)
    selected = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(
        self, coverage: Coverage, status: str, at_hand: Callable[[], AtHand], on_rest: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(network=scene.network(coverage), progress=scene.progress(coverage, status))
        self.criterion = self.network["opening"]
        self._coverage, self._findings = coverage, Findings()
        self._at_hand, self._on_rest, self.n_searches = at_hand, on_rest, 0
        self._gaps: GapsScene | None = None
        self._strongest: dict[str, Any] | None = None
        self._reached: dict[str, Any] | None = None
        self._reached_suite: Suite | None = None
        # With ipykernel 7 a click is handled beside the running cell.
        self._lock = threading.RLock()
        self.observe(self._on_select, "selected")
        self.observe(self._on_criterion, "criterion")
        self.on_msg(self._on_message)

    @property
    def shown_criterion(self) -> Criterion:
        return self._coverage.criteria[self.criterion % len(self._coverage.criteria)]

    def still_state(self) -> tuple[object, ...]:
        return self._coverage, self._findings, self.shown_criterion

    def still(self) -> tuple["Picture", str]:
        from dxnb.notebook.stills import Stack
        from dxnb.plots.coverage import coverage_figure

        coverage, findings = self._coverage, self._findings
        try:
            above = [figure._repr_png_() for figure in findings.figures(self._at_hand().domain)]
        except Exception as error:
            above = []
            warn(f"The saved image shows only the neurons. Drawing the inputs failed: {summarize_error(error)}.")
        neurons = coverage_figure(coverage, self.shown_criterion)
        # A guide, whose view has nothing above the neurons, adds its step to the figure's title.
        return Stack([*above, neurons._repr_png_()]) if above else neurons, findings.text(repr(coverage))

    def show_findings(self, findings: Findings) -> None:
        with self._lock, self.hold_sync():
            if findings == self._findings:
                return
            try:
                self._gaps = None if findings.gaps is None else GapsScene(findings.gaps)
                self.gaps = self._gaps and self._gaps.whole(GAPS_KEPT_AS)
                self.drift = drift_scene.scene(findings, self._at_hand().domain)
            except Exception as error:  # The coverage below them is still worth seeing.
                findings = Findings(notes=(f"Could not draw the inputs: {summarize_error(error)}.",))
                self.gaps, self.drift = None, drift_scene.scene(findings, None)
            self._findings = findings

    def show(self, coverage: Coverage, status: str) -> None:
        with self._lock, self.hold_sync():
            if coverage._data.layout is not self._coverage._data.layout:
                self.network = scene.network(coverage)
            if coverage.n_inputs != self._coverage.n_inputs:
                self._strongest = {"caption": "The inputs have changed. Click again to search them.", "inputs": []}
            self._coverage = coverage
            self.progress = scene.progress(coverage, status)
            self._describe()

    def _on_criterion(self, change: Any) -> None:
        self._reached = None
        self._describe()

    def _on_select(self, change: Any) -> None:
        """The facts go out at once, and the inputs when they are found."""
        self._reached = None
        self._strongest = {"caption": "Looking for the inputs that excite it most…", "inputs": []}
        self._describe()
        if (selected := self.selected) is not None:
            found = self._search(selected["layer"], selected["index"])
            if selected is self.selected:
                self._strongest = found
                self._describe()

    def _describe(self) -> None:
        with self._lock:
            if (selected := self.selected) is None:
                self.neuron = None
                return
            try:
                details = neuron_details.describe(
                    self._coverage, selected["layer"], selected["index"], self.shown_criterion
                )
            except Exception as error:  # An exception in a widget's callback would vanish.
                details = {"facts": [["Error", summarize_error(error)]], "sections": None, "canReach": False}
            self.neuron = {**selected, **details, "strongest": self._strongest, "reached": self._reached}

    def _search(self, layer: int, index: int) -> dict[str, Any]:
        at_hand = self._at_hand()
        if not (caption := at_hand.obstacle("see which inputs excite it most")):
            try:
                return neuron_details.strongest_inputs(
                    self._coverage,
                    layer,
                    index,
                    at_hand.model,
                    at_hand.x,
                    at_hand.source,
                    at_hand.domain,
                    at_hand.train,
                )
            except Exception as error:
                caption = f"Could not find the inputs that excite it most: {summarize_error(error)}."
        return {"caption": caption, "inputs": []}

    def _on_message(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if message.get("command") == "point":
            self.pointed = self._gaps and self._gaps.pointed(message["point"])
            return
        if message.get("command") == "close":
            self.close_below()
        elif message.get("command") == "inspect":
            self._on_inspect()
        elif message.get("command") != "rest":
            self._on_reach()
        self._on_rest()  # After a search too, so that the sidebar lists its suite.

    def _on_reach(self) -> None:
        selected, criterion = self.selected, self.criterion
        self._reached = {"caption": "Searching by gradient…", "inputs": []}
        self._describe()
        at_hand, found = self._at_hand(), None
        if not (caption := at_hand.obstacle("search for an input that covers it")):
            try:
                place = selected["layer"], selected["index"]
                suite = neuron_search.search(
                    self._coverage,
                    *place,
                    self.shown_criterion,
                    at_hand.model,
                    [at_hand.x, at_hand.train],
                    at_hand.domain,
                )
                at_hand.keep(neuron_search.KEPT_AS, suite)
                self.n_searches += 1
                self._reached_suite, found = suite, neuron_search.shown(suite)
                found["code"] = neuron_search.code(suite, self._coverage, *place, self.shown_criterion, at_hand)
            except Exception as error:
                caption = f"Could not search: {error if isinstance(error, Error) else summarize_error(error)}"
        if (selected, criterion) == (self.selected, self.criterion):
            self._reached = found or {"caption": caption, "inputs": []}
            self._describe()

    def _on_inspect(self) -> None:
        selected, reached, suite = self.selected, self._reached, self._reached_suite
        if selected is None or reached is None or suite is None or not reached["inputs"]:
            return
        self._reached = {**reached, "status": "Opening the inspector…"}
        self._describe()
        at_hand = self._at_hand()
        if not (status := at_hand.obstacle("open the inspector")):
            try:
                place = selected["layer"], selected["index"]
                inspection, title, line = neuron_search.inspected(suite, self._coverage, *place, at_hand)
                self.open_below(Inspector(inspection, self._on_rest), title, f"{reached['code']}\n{line}")
            except Exception as error:
                status = f"Could not inspect it: {error if isinstance(error, Error) else summarize_error(error)}"
        if selected is self.selected:
            self._reached = {**reached, "status": status or ""}
            self._describe()
