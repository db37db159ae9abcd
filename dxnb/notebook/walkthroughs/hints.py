"""What the guide says when a student has tried a task, and the view shows that it did not work."""

from typing import Any

from dxnb.model import tasks
from dxnb.notebook.inspector import narration

_SKIP = "press **Next** here to skip this task"


def hint(kind: str, view: Any, action: str) -> str:
    """The way on towards `action` from where the view stands. Empty if the task itself still says it."""
    if kind == "stepper":
        return _for_stepper(view.scene, action)
    if kind == "inspector" and not isinstance(view.inspection.excitation_run.task, tasks.Regress):
        return _for_inspector(view, action)
    return ""


def _for_stepper(scene: dict[str, Any], action: str) -> str:
    has_rectangle, has_ended = scene["controls"]["rectangle"] is not None, scene["outcome"] != "unfinished"
    if not scene["canChange"] or (action == "next_seed" and scene["isLastSeed"]):
        return f"No seed is left. Go **Back** in the search, or {_SKIP}."
    if action == "rectangle" and not has_rectangle:
        return "Only **occlusion** has a rectangle. Choose it as the **Constraint**."
    if action == "rectangle" and has_ended:
        return "The rectangle has not moved yet. Drag it first."
    if action not in ("step", "finding") or not has_ended:
        return ""
    if scene["outcome"] in ("found", "already_fails"):
        return "This seed is finished. Press **Next seed**."
    change = "Move the rectangle, or drag its corner to make it larger" if has_rectangle else "Change a setting"
    otherwise = _SKIP if scene["isLastSeed"] else "try the **Next seed**"
    return f"Nothing was found, which happens. {change}, and press **Play** again. Or {otherwise}."


def _for_inspector(view: Any, action: str) -> str:
    inspection, look = view.inspection, view.inspection.look
    amount, (least, most) = f"**{view.network['amountName']}**", inspection.notches
    holds = narration.agree(inspection, *narration.outputs(inspection))
    if action in ("wrong", "restored") and holds and look.notch == most:
        return f"This input holds at the largest {amount}. Choose another **Input**."
    if action == "right" and not holds and look.notch == least:
        return f"This input fails at the smallest {amount}. Choose another **Input**."
    if action != "restored":
        return ""
    if holds:
        return f"The answer has not changed, so there is nothing to bring back. Raise {amount}."
    if not look.resets:
        return ""
    # The threshold does not touch neurons that were ticked by hand.
    more = "Lower the **Threshold** to choose more" if look.picked is None and look.threshold else "Tick more"
    return f"Those are too few: the neurons left perturbed still mislead the model. {more}, or lower {amount}."
