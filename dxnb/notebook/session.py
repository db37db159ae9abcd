"""What dxnb keeps for one IPython shell: its open views, and the monitors that the magic attached."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, TypeVar

from IPython.display import display

from dxnb.audit.result import Scan
from dxnb.audit.scanner import Scanner
from dxnb.backends.base import is_model
from dxnb.core.domain import Domain
from dxnb.core.errors import Interrupted
from dxnb.core.text import plural, printable
from dxnb.core.types import Model
from dxnb.coverage.monitor import Monitor, attached_watches
from dxnb.coverage.result import Coverage
from dxnb.coverage.watch import Watch
from dxnb.generate.explore import Search
from dxnb.notebook import compat
from dxnb.notebook.calls import Call
from dxnb.notebook.commanded_panel import CommandedPanel
from dxnb.notebook.findings import Findings
from dxnb.notebook.input_sample import MonitorInputs, sample_of
from dxnb.notebook.inspector.inspection import Inspection
from dxnb.notebook.link import saving
from dxnb.notebook.link.channel import Link
from dxnb.notebook.link.inventory import Inventory
from dxnb.notebook.outputs import SavedRevisions
from dxnb.notebook.panels import LivePanel, Panel

PARTIAL, REPLACED = "dxnb_partial", "dxnb_replaced"
T = TypeVar("T")
P = TypeVar("P", Panel, CommandedPanel)


class _Origin(NamedTuple):
    """The expression and the cell with which a monitor was attached."""

    expression: str
    cell: str | None
    run: int


class Session:
    """The views and monitors of one shell, which it brings up to date around each cell."""

    _open: ClassVar[dict[Any, "Session"]] = {}

    @classmethod
    def of(cls, shell: Any) -> "Session":
        if shell not in cls._open:
            cls._open[shell] = cls(shell)
        return cls._open[shell]

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        # Each with the id of the cell that shows it.
        self._panels: list[tuple[str | None, Panel | CommandedPanel]] = []
        self._adopted: weakref.WeakKeyDictionary[Watch, _Origin] = weakref.WeakKeyDictionary()
        self._named: weakref.WeakSet[Watch] = weakref.WeakSet()  # Those whose expression is their model's name.
        self._calls: weakref.WeakKeyDictionary[Search, Call] = weakref.WeakKeyDictionary()
        self._inputs: weakref.WeakKeyDictionary[Watch, MonitorInputs] = weakref.WeakKeyDictionary()
        self._cell_id: str | None = None
        self._cell_source: str | None = None
        self._run = 0
        self._is_running = False
        self._just_shown: object = None
        self._link = Link(self) if self.has_widgets else None
        if self.has_widgets:
            saving.register(self)
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        for watch in list(self._adopted):
            watch.detach(quietly=True)
        for inputs in self._inputs.values():
            inputs.stop()
        self.shell.events.unregister("pre_run_cell", self._before_cell)
        self.shell.events.unregister("post_run_cell", self._after_cell)
        if self._link:
            self._link.close()
        if self.has_widgets:
            saving.unregister(self)
        del self._open[self.shell]

    def _before_cell(self, info: Any) -> None:
        self._cell_id, self._cell_source, self._is_running = compat.cell_id(self.shell, info), info.raw_cell, True
        self._run += 1
        if self._link:
            self._link.before_cell(self._cell_id)
        # Running a cell again clears its outputs, so the views in them can let go of their data.
        for cell_id, panel in self._panels:
            if cell_id is not None and cell_id == self._cell_id:
                panel.close()
        self._panels = [entry for entry in self._panels if not entry[1].is_closed]

    def _after_cell(self, result: Any) -> None:
        self._just_shown, self._is_running = None, False
        number = getattr(result, "execution_count", None)
        for watch in attached_watches():
            watch.mark("cell", f"cell {number}" if number else "cell")
        if self._link:
            self._link.after_cell(result and compat.cell_id(self.shell, result.info))  # It may have loaded dxnb.
        self._tell_of_rebuilt_models()
        self.catch_up()

    def catch_up(self) -> None:
        """Bring every view and its still up to date, after a cell or a button of the sidebar."""
        for _, panel in list(self._panels):
            panel.catch_up()
        self.update_stills()
        for watch in [watch for watch in self._inputs if not watch.attached]:
            self._inputs.pop(watch).stop()

    def rest(self) -> None:
        """The user has paused in a view."""
        if self._link:
            self._link.take_stock()
        self.update_stills()

    def update_stills(self, saved: SavedRevisions | None = None) -> None:
        """Send the still of each view that has changed since it was drawn, or that differs from the one `saved`."""
        for _, panel in list(self._panels):
            panel.update_still(saved)

    def _tell_of_rebuilt_models(self) -> None:
        """Running the cell that builds a model again leaves the monitor on the old one, with a view that looks live."""
        for watch, origin in list(self._adopted.items()):
            name, named = origin.expression, self.shell.user_ns.get(origin.expression)
            if named is not None and named is watch.model():
                self._named.add(watch)
            elif watch in self._named:
                self._named.remove(watch)
                is_monitored = any(other.model() is named for other in attached_watches())
                if watch.attached and is_model(named) and not is_monitored:
                    print(f"dxnb: {name} now names another model, which has no monitor. Run %dnn_cover {name} again.")

    def adopt(self, watch: Watch, expression: str) -> list[str]:
        """Take the place of the magic's monitor on this model, or on the model that this cell built last time.

        Gives a sentence for the user, if that one had seen inputs.
        """
        replaced = []
        origin = _Origin(expression, self._cell_id or self._cell_source, self._run)
        for other, earlier in list(self._adopted.items()):
            is_rerun = earlier[:2] == origin[:2] and earlier.run != origin.run
            if is_rerun or other.model() is watch.model():
                replaced += self._replace(other)
        self._adopted[watch] = origin
        return replaced

    def _replace(self, watch: Watch) -> list[str]:
        del self._adopted[watch]
        if self._link:
            self._link.forget_badges(watch)
        if not watch.attached:
            return []
        coverage = Monitor(watch).coverage
        watch.detach(quietly=True)
        if not coverage.n_inputs:
            return []
        self.keep(REPLACED, coverage)
        return [
            f"This monitor replaces the earlier one on {printable(watch.model_name)}, and starts from 0.\n"
            f"The earlier coverage, of {plural(coverage.n_inputs, 'input')}, is kept as {REPLACED}."
        ]

    def sample_inputs(self, watch: Watch, train: Any = None, domain: Domain | None = None) -> MonitorInputs:
        """Begin to keep a sample of a monitor's inputs for its views, unless that has begun."""
        if watch not in self._inputs:
            self._inputs[watch] = MonitorInputs(watch, train, domain)
        return self._inputs[watch]

    def has_adopted(self, watch: Watch) -> bool:
        return watch in self._adopted

    def mark_shown(self, result: T) -> T:
        """A magic draws its result and also returns it, and IPython must not draw it again."""
        self._just_shown = result
        return result

    def was_just_shown(self, result: object) -> bool:
        shown, self._just_shown = self._just_shown, None
        return shown is result

    def show_result(self, coverage: Coverage, watch: Watch | None = None) -> None:
        """`watch` is the monitor that the result comes from."""
        if watch is not None and (inputs := self._inputs.get(watch)):
            panel = Panel(self, watch.model(), inputs.seen.snapshot(), inputs.domain, inputs.train)
        else:
            panel = Panel(self, None, None)
        if watch is not None:
            panel.findings = Findings.of(watch)
        self._opened(panel).finish(coverage)

    def follow(self, watch: Watch, train: Any = None, domain: Domain | None = None) -> None:
        self._opened(LivePanel(self, watch, self.sample_inputs(watch, train, domain)))

    @contextlib.contextmanager
    def measuring(self, model: Model, x: Any, train: Any, domain: Domain | None) -> Iterator[Panel]:
        """A view that fills in as batches go through, and goes away if the measurement fails."""
        panel = self._opened(Panel(self, model, x, domain, sample_of(model, train) if self.has_widgets else None))
        try:
            yield panel
        except Interrupted as interrupt:
            panel.finish(interrupt.partial) if interrupt.partial else panel.withdraw()
            raise
        except BaseException:
            panel.withdraw()
            raise

    def step_through(self, search: Search, call: Call | None = None) -> bool:
        """Show the stepper. False for a search that the magic did not begin."""
        from dxnb.notebook.widgets.stepper import Stepper

        if call is not None:
            self._calls[search] = call
        if search in self._calls:
            self.command(functools.partial(Stepper, search, self._calls[search]))
        return search in self._calls

    def inspect(self, inspection: Inspection) -> None:
        from dxnb.notebook.widgets.inspector import Inspector

        self.command(functools.partial(Inspector, inspection))

    def command(self, make_view: Callable[[Callable[[], None]], Any]) -> None:
        """Show a view that the browser drives."""
        self._opened(CommandedPanel(make_view, self.rest)).update_still()

    def scan(self, scanner: Scanner) -> Scan:
        """Run it under a view that shows each problem as it arrives."""
        from dxnb.notebook.widgets.scan import ScanView

        view = ScanView(scanner.result(), scanner, self, self.rest)
        panel = self._opened(CommandedPanel(lambda _: view, self.rest))
        try:
            result = scanner.run(lambda _: view.show(scanner.result(), scanner.waiting))
        except Interrupted as interrupt:
            view.show(self.mark_shown(interrupt.partial))
            raise
        panel.update_still()
        return self.mark_shown(result)

    def kept_partial(self, interrupt: Interrupted) -> Interrupted:
        """Show and keep the result so far. Gives the interrupt back, to be raised without dxnb's frames."""
        if interrupt.partial is not None:
            self.keep(PARTIAL, interrupt.partial)
            print(f"Interrupted. The result so far is kept as {PARTIAL}.")
            if not isinstance(interrupt.partial, Coverage):  # Which has its view already.
                display(interrupt.partial)
        return interrupt.with_traceback(None)

    def keep(self, name: str, value: object) -> None:
        """Give the user a result that no call of theirs returned."""
        self.shell.user_ns[name] = value

    def name_of(self, value: object) -> str | None:
        """The expression for a model, a profile or a result that one of the notebook's variables holds."""
        return next((it.expression for listed in Inventory.of(self.shell) for it in listed if it.value is value), None)

    def _opened(self, panel: P) -> P:
        self._panels.append((self._cell_id, panel))
        return panel

    @property
    def has_widgets(self) -> bool:
        return getattr(self.shell, "kernel", None) is not None

    @property
    def is_running_a_cell(self) -> bool:
        return self._is_running
