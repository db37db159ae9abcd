"""A walkthrough's guide, and its box with a view. labextension/src/widgets/guide.ts is the other end."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets

from dxnb.core.errors import wrap_user_error
from dxnb.notebook.session import Session
from dxnb.notebook.walkthroughs import actions, hints, views
from dxnb.notebook.walkthroughs.step import Step
from dxnb.notebook.walkthroughs.walkthrough import Walkthrough
from dxnb.notebook.widgets.commanded import Commanded, bundle

if TYPE_CHECKING:
    from dxnb.plots.drawing import ResultFigure


class Guide(Commanded):
    """The widget that leads a student through a walkthrough's steps."""

    _esm, _css = bundle("guide.js"), bundle("guide.css")

    def __init__(self, walkthrough: Walkthrough, session: Session, on_rest: Callable[[], None]) -> None:
        super().__init__(threading.RLock(), on_rest)
        self._walkthrough, self._session = walkthrough, session
        self._opened: dict[object, views.Opened] = {}
        self._at, self._done, self._just_done = 0, set[int](), ""
        self._signs: dict[str, object] = {}
        self._to_do: list[str] = []
        self.box = ipywidgets.Box([self])
        self.box.add_class("dxnb-walkthrough")
        self.view_id = self.box.model_id
        self._guarded(lambda: self._go_to(0))
        self.refresh()

    @property
    def view(self) -> views.Opened | None:
        return self._opened.get(self._walkthrough._views[self._at])

    @property
    def _step(self) -> Step:
        return self._walkthrough.steps[self._at]

    def still_state(self) -> tuple[object, ...]:
        return self.scene, *(self.view.widget.still_state() if self.view else ())

    def still(self) -> tuple["ResultFigure", str]:
        """The step's view under the step's name, or all the steps where there is no view."""
        from dxnb.plots.drawing import page

        walkthrough = self._walkthrough
        heading = f"{walkthrough._title}, step {self._at + 1} of {len(walkthrough.steps)}: {self._step.title}"
        if not self.view:
            _, *steps = repr(walkthrough).split("\n")
            return page(heading, [*steps, "Run this cell for the live views."], 0.45), f"{heading}\n{walkthrough!r}"
        figure, text = self.view.widget.still()
        title = f"{heading}\n{figure.get_suptitle()}"
        figure.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
        return figure, f"{heading}\n{text}\n{walkthrough!r}"

    def close(self) -> None:
        for widget in (*(view.widget for view in getattr(self, "_opened", {}).values()), getattr(self, "box", None)):
            if widget is not None:
                widget.close()
        super().close()

    def _carry_out(self, message: dict[str, Any]) -> None:
        self._just_done = ""
        self._go_to(max(0, min(message["step"], len(self._walkthrough.steps) - 1)))

    def _go_to(self, at: int) -> None:
        """The step is shown even if its view fails to open, so that the student can go past it."""
        self._at, view = at, self._walkthrough._views[at]
        self._to_do = list(self._step._actions())
        try:
            if view is not None and view not in self._opened:
                given = self._walkthrough._namespace
                namespace = self._session.shell.user_ns if given is None else given
                self._opened[view] = views.opened(view, namespace, self._session, self._on_rest)
                self._opened[view].widget.observe(self._on_change, ["answered", "criterion", "neuron"])
        finally:
            self.box.children = [self, *([self.view.widget] if self.view else [])]
        self._signs = self._read_signs()
        if self._to_do and all(name in actions.SWITCHES and self._signs.get(name) for name in self._to_do):
            self._done.add(at)

    def _read_signs(self) -> dict[str, object]:
        view = self._walkthrough._views[self._at]
        return actions.SIGNS[actions.kind_of(view)](self.view.widget) if self.view else {}

    def _on_change(self, change: Any) -> None:
        with self.lock, self.hold_sync():
            if self.view and change.owner is self.view.widget:
                self.error = ""
                self._guarded(self._notice)
                self.refresh()

    def _notice(self) -> None:
        before, self._signs, step = self._signs, self._read_signs(), self._step
        while self._to_do and (sign := self._signs[name := self._to_do[0]]):
            if sign == before.get(name) and name not in actions.SWITCHES:
                break
            del self._to_do[0]
        if step.until is None or self._at in self._done or not self._is_met(step):
            return
        self._done.add(self._at)
        # Another view would take away what the student has just brought about, so that waits for Next.
        here, *ahead = self._walkthrough._views[self._at : self._at + 2]
        if ahead == [here]:
            self._just_done = step.task or ""
            self._go_to(self._at + 1)

    def _is_met(self, step: Step) -> bool:
        if not callable(step.until):
            return not self._to_do
        if not self.view or getattr(self.view.widget, "is_mid_stroke", False):  # Half a 7 is a 1.
            return False
        with wrap_user_error("until=", "It is given what the step's line returns, or its Pad."):
            return bool(step.until(self.view.result))

    def _hint(self) -> str:
        if not self.view or not self._to_do or self._at in self._done:
            return ""
        return hints.hint(actions.kind_of(self._walkthrough._views[self._at]), self.view.widget, self._to_do[0])

    def _draw(self) -> None:
        step, steps = self._step, self._walkthrough.steps
        scene = {
            "heading": self._walkthrough._title,
            "titles": [it.title for it in steps],
            "at": self._at,
            "text": step.text,
            "task": step.task,
            "hint": self._hint(),
            "isWaiting": step.until is not None and self._at not in self._done,
            "isDone": self._at in self._done,
            "justDone": self._just_done,
        }
        if scene != self.scene:
            self.scene = scene
