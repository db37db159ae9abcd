"""The stepper. The browser asks for every step, of Play and Run all too."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import traitlets

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.generate.explore import Search
from dxnb.generate.state import EXHAUSTED, NO_GRADIENT, FinishedSeeds
from dxnb.notebook.calls import Call
from dxnb.notebook.stepper import finding, narration, recipe, scene, sliders
from dxnb.notebook.stepper.controls import Controls
from dxnb.notebook.stepper.moment import Moment
from dxnb.notebook.stepper.run_all import RunAll
from dxnb.notebook.widgets.commanded import Commanded, bundle
from dxnb.notebook.widgets.inspector import Inspector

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
        self._controls, self._run_all = Controls(search), RunAll(search)
        self._reopened: Moment | None = None  # Shown in place of `moment`, until the search moves.
        self._drawn: Moment | None = None
        self._latest_in_gallery: FinishedSeeds | None = None
        self.refresh()

    def still(self) -> tuple["ResultFigure", str]:
        from dxnb.notebook.stepper.figure import stepper_figure

        assert self.moment is not None
        shown = self._reopened or self.moment
        text = f"{scene.title(shown)}: {narration.sentence(shown)} {scene.gallery_title(self.moment)}."
        return stepper_figure(shown), text

    def _carry_out(self, message: dict[str, Any]) -> None:
        if message["command"] == "reopen":
            self._reopen(message["seed"])
        elif message["command"] == "inspect":
            moment = self._current()
            inspection, title, code = finding.inspected(self._reopened or moment, self._call, message["model"])
            self.open_below(Inspector(inspection, self._on_rest), title, code)
        else:
            self._reopened = None
            self._move(message)

    def _reopen(self, seed: int | None) -> None:
        """None goes back to where the search is."""
        moment, self._reopened = self._current(), None
        if seed is not None and (seed != moment.seed_number or not moment.shows_finding):
            with self._search._run.working():
                self._reopened = Moment.reopened(self._search, seed)

    def _move(self, message: dict[str, Any]) -> None:
        search, command = self._search, message["command"]
        run = search._run
        seed, deadline = run.timeline.state.index[0], time.perf_counter() + _SECONDS_PER_RUN
        if command in ("step", "next", "run"):
            self._hand_over()
        if command in ("slide", "hold", "release"):
            self._take_over(command, message)
        elif command == "change":
            self._change(message["name"], message["value"])
        elif command == "back":
            search.rewind(min(1, search.n_steps))
        elif command == "scrub":
            ahead = message["step"] - int(run.timeline.state.n_steps[0])
            search.step(ahead) if ahead > 0 else search.rewind(-ahead)
        elif command == "run":
            self._run_all.run_until(deadline)
        elif command != "step" or run.timeline.state.live[0]:  # A click too many must not pass a finding by.
            with run.working():
                run.step()
                while not search.done and command == "next" and run.timeline.state.index[0] == seed:
                    run.step()

    def _current(self) -> Moment:
        """Sliders that were moved by hand stay so until the search moves."""
        if self.moment is None or self.moment.state is not self._search._run.timeline.state:
            self.moment, self._reopened = Moment.of(self._search), None
        return self.moment

    def _take_over(self, command: str, message: dict[str, Any]) -> None:
        """Moving a slider only shows its effect, so it can pass through failures without ending the seed."""
        moment, rule = self._current(), self._search._condition_rule()
        cause = {**(moment.cause or {}), **({} if moment.by_hand else moment.held)}
        if command == "slide":
            moved = sliders.moved(rule.changes, cause, message["column"], message["position"])
        else:
            name = checks.choice("condition", message["condition"], rule.changes.names)
            moved = {name: cause.get(name, 0.0)}
        if command == "release":
            if name in rule.constraint.held:
                self._change("hold", {other: value for other, value in rule.constraint.held.items() if other != name})
            by_hand = moment.by_hand.cause if moment.by_hand and not moment.finished else {}
            moved, self.moment = {other: value for other, value in by_hand.items() if other != name}, None
        with self._search._run.working():
            self.moment = self._current().set_by_hand(moved) if moved else self._current()

    def _hand_over(self) -> None:
        """The search goes on from the sliders that the user has set, and holds them."""
        moment = self._current()
        if moment.by_hand and not moment.finished:
            self._search.change(hold=moment.held)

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
        moment = self._current()
        if (shown := self._reopened or moment) is self._drawn:
            return
        self.scene = {
            **scene.scene(shown),
            "controls": self._controls.shown(),
            "sliders": sliders.sliders(moment) if shown is moment else None,
            "code": recipe.code(self._call, self._search),
            "finding": finding.shown(shown, self._call),
            "isReopened": shown is not moment,
        }
        latest = next(reversed(moment.state.finished_groups), None)
        if self.gallery is None or latest is not self._latest_in_gallery:
            self.gallery, self._latest_in_gallery = scene.gallery(moment), latest
        self._drawn = shown
