"""The stepper. The browser asks for every step, of Play and Run all too."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import traitlets

from dxnb.core.errors import Error
from dxnb.generate.explore import Search
from dxnb.generate.state import EXHAUSTED, NO_GRADIENT
from dxnb.notebook.calls import Call
from dxnb.notebook.stepper import narration, recipe, scene
from dxnb.notebook.stepper.controls import Controls
from dxnb.notebook.stepper.moment import Moment
from dxnb.notebook.widgets.commanded import Commanded, bundle

if TYPE_CHECKING:
    from dxnb.plots.drawing import ResultFigure

_SECONDS_PER_RUN = 0.4  # Between two images of Run all, which is also how soon it can be paused.


class Stepper(Commanded):
    """The widget of `%dnn_explore` and `%dnn_sense`."""

    _esm, _css = bundle("stepper.js"), bundle("stepper.css")
    _interrupted = "Interrupted. The findings so far are kept."

    gallery = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(self, search: Search, call: Call, on_rest: Callable[[], None]) -> None:
        super().__init__(search._run.lock, on_rest)
        self.moment: Moment | None = None
        self._search, self._call = search, call
        self._controls = Controls(search)
        self.refresh()

    def still(self) -> tuple["ResultFigure", str]:
        from dxnb.notebook.stepper.figure import stepper_figure

        moment = self.moment
        assert moment is not None
        return stepper_figure(
            moment
        ), f"{scene.title(moment)}: {narration.sentence(moment)} {scene.gallery_title(moment)}."

    def _carry_out(self, message: dict[str, Any]) -> None:
        search, command = self._search, message["command"]
        run = search._run
        seed, deadline = run.timeline.state.index[0], time.perf_counter() + _SECONDS_PER_RUN
        if command == "change":
            self._change(message["name"], message["value"])
        elif command == "back":
            search.rewind(min(1, search.n_steps))
        elif command == "scrub":
            ahead = message["step"] - int(run.timeline.state.n_steps[0])
            search.step(ahead) if ahead > 0 else search.rewind(-ahead)
        elif command != "step" or run.timeline.state.live[0]:  # A click too many must not pass a finding by.
            with run.working():
                run.step()
                while not search.done and command == "next" and run.timeline.state.index[0] == seed:
                    run.step()
                while not search.done and command == "run" and time.perf_counter() < deadline:
                    run.step()

    def _change(self, name: str, value: Any) -> None:
        """A seed that has ended keeps the settings that it had. One with no finding is tried again with the new."""
        search, timeline = self._search, self._search._run.timeline
        position, state = timeline.position, timeline.state
        if not state.live[0]:
            gave_nothing = state.finished_groups[-1].outcome in (EXHAUSTED, NO_GRADIENT)
            search.rewind(int(state.n_steps[0])) if gave_nothing else search.step()
        try:
            self._controls.change(name, value)
        except Error:
            with search._run.working():
                timeline.go_to(position)
            raise

    def _draw(self) -> None:
        if (earlier := self.moment) and earlier.state is self._search._run.timeline.state:
            return
        moment, code = Moment.of(self._search), recipe.code(self._call, self._search)
        self.scene = {**scene.scene(moment), "controls": self._controls.shown(), "code": code}
        if earlier is None or list(map(id, earlier.state.finished_groups[-1:])) != list(
            map(id, moment.state.finished_groups[-1:])
        ):
            self.gallery = scene.gallery(moment)
        self.moment = moment
