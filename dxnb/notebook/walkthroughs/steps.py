"""`dxnb.Walkthrough` and `dxnb.Step`."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dxnb.core import checks
from dxnb.core.display import Displayable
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
        until: What shows that they did: the name of a deed, a list of several in order, or a function of what the line
            returns.
    """

    title: str
    text: str
    _: dataclasses.KW_ONLY
    view: str | Pad | None = None
    task: str | None = None
    until: str | Sequence[str] | Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        for name in ("title", "text", *["task"] * (self.task is not None)):
            if not isinstance(value := getattr(self, name), str):
                raise Error(f"{name}={checks.brief(value)} is not text. Pass a string.")
        if self.view is not None:
            actions.kind_of(self.view)
        if self.until is not None and not self.task:
            raise Error(f"until={checks.brief(self.until)} waits for a deed, and task=None. Say what to do.")
        self._deeds()

    def _deeds(self) -> tuple[str, ...]:
        if self.until is None or callable(self.until):
            return ()
        return (self.until,) if isinstance(self.until, str) else checks.names("until", self.until, "deed")


class Walkthrough(Displayable):
    """Steps with Next and Back, beside a live view. Display it to use it.

    Args:
        steps: A list of `dxnb.Step`. Or "deepgauge", "deepxplore" or "deepsensor", for that method on the digits.
        title: Shown above every step.
        namespace: The variables that the steps' lines name. By default the notebook's own.
    """

    def __init__(
        self, steps: str | Sequence[Step], *, title: str | None = None, namespace: Mapping[str, Any] | None = None
    ) -> None:
        if isinstance(steps, str):
            from dxnb.notebook.walkthroughs import methods

            if namespace is not None:
                raise Error(f"namespace= is for steps of your own, and steps={steps!r} brings its own. Leave it out.")
            own_title, steps, namespace = methods.walkthrough(checks.choice("steps", steps.lower(), methods.NAMES))
            title = title or own_title
        if not isinstance(steps, Sequence) or not steps or not all(isinstance(step, Step) for step in steps):
            raise Error(f"steps={checks.brief(steps)} is not a list of dxnb.Step. Pass one, or 'deepxplore', say.")
        if not isinstance(namespace, Mapping | None):
            raise Error(f"namespace={checks.brief(namespace)} is no dict. Pass the variables by name.")
        self.steps: tuple[Step, ...] = tuple(step for step in steps if isinstance(step, Step))
        self._title, self._namespace = str(title or "Walkthrough"), namespace
        self._views: list[str | Pad | None] = []  # The one in force at each step.
        for step in self.steps:
            self._views.append(view := step.view or (self._views or [None])[-1])
            if step.until is not None and view is None:
                raise Error(f"The step {step.title!r} has until=, and no view to watch. Give it a view=.")
            for name in step._deeds():
                checks.choice("until", name, actions.NAMES[actions.kind_of(view)])

    def __repr__(self) -> str:
        pages = [f"{number}. {it.title}: {it.text} {it.task or ''}".strip() for number, it in enumerate(self.steps, 1)]
        return "\n".join([self._title, *pages]).replace("**", "")
