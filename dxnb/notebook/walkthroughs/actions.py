"""What a student can do in each view. A action is done when its sign changes to something that is not false."""

from typing import Any

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.coverage.criteria import BY_NAME
from dxnb.notebook.inspector import narration
from dxnb.notebook.pad.pad import Pad

_MAGICS = {"%dnn_cover": "coverage", "%dnn_explore": "stepper", "%dnn_sense": "stepper", "%dnn_excite": "inspector"}


def _of_pad(view: Any) -> dict[str, object]:
    drawing = None if view.pad.input is None or view.is_mid_stroke else view.pad.input.tobytes()
    return {"draw": drawing, "disagree": view.disagrees and drawing}


def _of_coverage(view: Any) -> dict[str, object]:
    return {
        **{criterion: view.shown_criterion.name == criterion for criterion in BY_NAME},
        "neuron": view.selected,
        "reach": view.n_searches,
    }


def _of_stepper(view: Any) -> dict[str, object]:
    scene, seed = view.scene, int(view.moment.state.index[0])
    return {
        "step": scene["step"] and (seed, scene["step"]),
        "rectangle": scene["controls"]["rectangle"],
        "constraint": scene["controls"]["kind"],
        "finding": scene["outcome"] == "found" and (seed, scene["step"]),
        "next_seed": seed,
        "all_seeds": scene["isDone"],
    }


def _of_inspector(view: Any) -> dict[str, object]:
    look = view.inspection.look
    holds = narration.agree(view.inspection, *narration.outputs(view.inspection))
    return {
        "input": look.input + 1,
        "strength": look.notch + 1,
        "neuron": look.neuron is not None and look.neuron + 1,
        "reset": look.resets and (look.picked, look.input),
        "compare": look.compares,
        "right": holds and look.notch + 1,
        "wrong": not holds and look.notch + 1,
        "restored": view.scene["story"]["outcome"] == "back",
    }


SIGNS = {"pad": _of_pad, "coverage": _of_coverage, "stepper": _of_stepper, "inspector": _of_inspector}
NAMES = {
    "pad": ("draw", "disagree"),
    "coverage": (*BY_NAME, "neuron", "reach"),
    "stepper": ("step", "rectangle", "constraint", "finding", "next_seed", "all_seeds"),
    "inspector": ("input", "strength", "neuron", "reset", "compare", "right", "wrong", "restored"),
}
# What is so already cannot be done again, so it counts.
SWITCHES = {*BY_NAME, "disagree", "reset", "restored", "compare", "all_seeds"}


def kind_of(view: object) -> str:
    if isinstance(view, Pad):
        return "pad"
    if not isinstance(view, str) or (magic := (view.split() or [""])[0]) not in _MAGICS:
        raise Error(f"view={checks.brief(view)} is no view. Pass a dxnb.Pad, or a line of {', '.join(_MAGICS)}.")
    return _MAGICS[magic]
