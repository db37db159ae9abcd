"""`dxnb.Walkthrough`: steps with Next and Back, beside a live view."""

from collections.abc import Mapping, Sequence
from typing import Any

from dxnb.core import checks
from dxnb.core.display import Displayable
from dxnb.core.errors import Error
from dxnb.notebook.pad.pad import Pad
from dxnb.notebook.walkthroughs import actions, methods
from dxnb.notebook.walkthroughs.step import Step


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
            for name in step._actions():
                checks.choice("until", name, actions.NAMES[actions.kind_of(view)])

    def __repr__(self) -> str:
        pages = [f"{number}. {it.title}: {it.text} {it.task or ''}".strip() for number, it in enumerate(self.steps, 1)]
        return "\n".join([self._title, *pages]).replace("**", "")
