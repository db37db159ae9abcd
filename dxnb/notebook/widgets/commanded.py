"""A view that the browser drives, one command at a time. Nothing runs in a background thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import traitlets

from dxnb.core.errors import Error, summarize_error
from dxnb.notebook.widgets.opening import Opening


def bundle(name: str) -> str:
    return (Path(__file__).parents[1] / "static" / name).read_text(encoding="utf-8")


class Commanded(Opening):
    """The base class of widgets that answer each of the browser's commands with a new scene."""

    scene = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)  # The ticket of the latest command.

    _interrupted = "Interrupted."

    def __init__(self, lock: Any, on_rest: Callable[[], None]) -> None:
        """`lock` guards what the view shows: with ipykernel 7 a click is handled beside the running cell."""
        super().__init__()
        self.lock, self._on_rest = lock, on_rest
        self.on_msg(lambda _, message, buffers: self.obey({**message, "buffers": buffers}))

    def obey(self, message: dict[str, Any]) -> None:
        if message["command"] == "close":
            self.close_below()
        if message["command"] in ("rest", "close"):  # The still takes longer than a command, so it waits for a pause.
            self._on_rest()
            return
        with self.lock, self.hold_sync():
            self.error = ""
            self._guarded(lambda: self._carry_out(message))
            self.refresh()
            self.answered = message["ticket"]

    def refresh(self) -> None:
        with self.lock, self.hold_sync():
            self._guarded(self._draw)

    def still_state(self) -> tuple[object, ...]:
        return (self.scene,)

    def _guarded(self, work: Callable[[], None]) -> None:
        """An exception in a widget's callback would vanish."""
        try:
            work()
        except Error as error:
            self.error = str(error)
        except KeyboardInterrupt:
            self.error = self._interrupted
        except Exception as error:
            self.error = f"{type(error).__name__}: {summarize_error(error)}."

    def _carry_out(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    def _draw(self) -> None:
        """Set `scene`, if what it shows has changed."""
        raise NotImplementedError
