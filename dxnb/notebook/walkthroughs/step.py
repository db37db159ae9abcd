"""`dxnb.Step`: one page of a walkthrough."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.notebook.pad.pad import Pad
from dxnb.notebook.walkthroughs import actions


@dataclasses.dataclass(frozen=True)
class Step:
    """One page of a `Walkthrough`.

    Attributes:
        title: Its heading.
        text: A short explanation. It is plain text, in which `**these words**` are bold.
        view: A magic's line, such as `"%dnn_explore models x[:5]"`, or a `dxnb.Pad`. It runs when it is first shown.
            By default the view of the step before stays, as the student left it.
        task: What the student is to do.
        until: What shows that they did: an action's name, a list of several in order, or a function of what the line
            returns.
    """

    title: str
    text: str
    _: dataclasses.KW_ONLY
    view: str | Pad | None = None
    task: str | None = None
    until: str | Sequence[str] | Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        for name in ("title", "text", *(["task"] if self.task is not None else [])):
            if not isinstance(value := getattr(self, name), str):
                raise Error(f"{name}={checks.brief(value)} is not text. Pass a string.")
        if self.view is not None:
            actions.kind_of(self.view)
        if self.until is not None and not self.task:
            raise Error(f"until={checks.brief(self.until)} waits for an action, and task=None. Say what to do.")
        self._actions()

    def _actions(self) -> tuple[str, ...]:
        if self.until is None or callable(self.until):
            return ()
        return (self.until,) if isinstance(self.until, str) else checks.names("until", self.until, "action")
