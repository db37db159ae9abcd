"""The stepper. The browser asks for every step, of Play and Run all too, so nothing runs in a background thread."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from dxnb.errors import Error, gist
from dxnb.generate.exploring import Search
from dxnb.generate.states import EXHAUSTED, NO_GRADIENT
from dxnb.notebook.stepper import scene
from dxnb.notebook.stepper.controls import Controls
from dxnb.notebook.stepper.moment import Moment
from dxnb.notebook.stepper.recipe import Recipe

_STATIC = Path(__file__).parents[1] / "static"
_SECONDS_PER_RUN = 0.4  # Between two pictures of Run all, which is also how soon it can be paused.


class Stepper(anywidget.AnyWidget):
    _esm = (_STATIC / "stepper.js").read_text(encoding="utf-8")
    _css = (_STATIC / "stepper.css").read_text(encoding="utf-8")

    view_id = traitlets.Unicode().tag(sync=True)
    scene = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    gallery = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)  # The ticket of the latest command.

    def __init__(self, search: Search, recipe: Recipe, on_rest: Callable[[], None]) -> None:
        super().__init__()
        self.view_id = self.model_id
        self.moment: Moment | None = None
        self._search, self._recipe, self._on_rest = search, recipe, on_rest
        self._controls = Controls(search)
        self.on_msg(lambda _, message, buffers: self.obey(message))
        self.refresh()

    def obey(self, message: dict[str, Any]) -> None:
        if message["command"] == "rest":  # Drawing the still takes longer than a step, so it waits for a pause.
            self._on_rest()
            return
        with self._search._run.lock, self.hold_sync():
            self.error = ""
            self._guarded(lambda: self._carry_out(message))
            self.refresh()
            self.answered = message["ticket"]

    def refresh(self) -> None:
        with self._search._run.lock, self.hold_sync():
            if self.moment is None or self.moment.state is not self._search._run.timeline.state:
                self._guarded(self._draw)

    def _guarded(self, work: Callable[[], None]) -> None:
        """An exception in a widget's callback would vanish."""
        try:
            work()
        except Error as error:
            self.error = str(error)
        except KeyboardInterrupt:
            self.error = "Interrupted. The findings so far are kept."
        except Exception as error:
            self.error = f"{type(error).__name__}: {gist(error)}."

    def _carry_out(self, message: dict[str, Any]) -> None:
        search, command = self._search, message["command"]
        run = search._run
        seed, deadline = run.timeline.state.index[0], time.perf_counter() + _SECONDS_PER_RUN
        if command == "change":
            self._change(message["name"], message["value"])
        elif command == "back":
            search.rewind(min(1, search.n_steps))
        elif command == "scrub":
            ahead = message["step"] - int(run.timeline.state.age[0])
            search.step(ahead) if ahead > 0 else search.rewind(-ahead)
        elif command != "step" or run.timeline.state.live[0]:  # A click too many must not pass a finding by.
            with run.working():
                run.step()
                while not search.done and command == "next" and run.timeline.state.index[0] == seed:
                    run.step()
                while not search.done and command == "run" and time.perf_counter() < deadline:
                    run.step()

    def _change(self, name: str, value: Any) -> None:
        """A seed that has ended keeps the settings that it had. One that held out is tried again with the new ones."""
        search, timeline = self._search, self._search._run.timeline
        position, state = timeline.position, timeline.state
        if not state.live[0]:
            has_held_out = state.endings[-1].outcome in (EXHAUSTED, NO_GRADIENT)
            search.rewind(int(state.age[0])) if has_held_out else search.step()
        try:
            self._controls.change(name, value)
        except Error:
            with search._run.working():
                timeline.go_to(position)
            raise

    def _draw(self) -> None:
        moment, earlier = Moment.of(self._search), self.moment
        code = self._recipe.code(self._search._run.timeline)
        self.scene = {**scene.scene(moment), "controls": self._controls.shown(), "code": code}
        if earlier is None or list(map(id, earlier.state.endings[-1:])) != list(map(id, moment.state.endings[-1:])):
            self.gallery = scene.gallery(moment)
        self.moment = moment
