"""Coverage and debugging for Keras and PyTorch models, inside Jupyter.

The public names are resolved on first use, so importing dxnb imports no TensorFlow.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from dxnb import zoo
    from dxnb.audit.problem import Problem
    from dxnb.audit.repeats import find_repeats
    from dxnb.audit.result import Scan
    from dxnb.audit.scan import scan
    from dxnb.conditions.conditions import Conditions
    from dxnb.core.domain import Domain
    from dxnb.core.errors import Error, Interrupted, Warning
    from dxnb.coverage.cover import cover
    from dxnb.coverage.criteria import KMNC, NBC, NC, SNAC, TKNC, TKNP
    from dxnb.coverage.gaps.find import find_gaps
    from dxnb.coverage.gaps.result import Gaps
    from dxnb.coverage.monitor import Monitor, monitor
    from dxnb.coverage.profile import profile
    from dxnb.coverage.profile_result import Profile
    from dxnb.coverage.result import Coverage
    from dxnb.coverage.surprise.measure import surprise
    from dxnb.coverage.surprise.result import Surprise
    from dxnb.evaluate.compare import compare
    from dxnb.evaluate.comparison import Comparison
    from dxnb.evaluate.prioritize import apfd, minimize, prioritize
    from dxnb.evaluate.robustness import robustness
    from dxnb.evaluate.robustness_result import Robustness
    from dxnb.evaluate.stress import stress
    from dxnb.evaluate.stress_result import Stress
    from dxnb.excitable.excite import excite
    from dxnb.excitable.explanation.explain import explain
    from dxnb.excitable.explanation.result import Explanation
    from dxnb.excitable.reset import reset_neurons
    from dxnb.excitable.result import Excitation
    from dxnb.excitable.sense import SenseSearch, sense
    from dxnb.excitable.shortcuts.find import find_shortcuts
    from dxnb.excitable.shortcuts.result import Shortcuts
    from dxnb.generate.attack import attack
    from dxnb.generate.constraints import Ball, Blackout, Features, Lighting, Occlusion
    from dxnb.generate.explore import Search, explore
    from dxnb.generate.gains import Gains
    from dxnb.generate.gauge import gauge
    from dxnb.generate.reach import reach
    from dxnb.generate.suite import Suite
    from dxnb.notebook.pad.pad import Pad
    from dxnb.notebook.walkthroughs.step import Step
    from dxnb.notebook.walkthroughs.walkthrough import Walkthrough
    from dxnb.registry import load
    from dxnb.repair.pollution import find_pollution
    from dxnb.repair.pollution_result import Pollution
    from dxnb.repair.retrain import retrain
    from dxnb.repair.retrain_result import Retraining
    from dxnb.store.readers.inputs import Inputs
    from dxnb.store.readers.reader import read

__all__ = [
    "KMNC",
    "NBC",
    "NC",
    "SNAC",
    "TKNC",
    "TKNP",
    "Ball",
    "Blackout",
    "Comparison",
    "Conditions",
    "Coverage",
    "Domain",
    "Error",
    "Excitation",
    "Explanation",
    "Features",
    "Gains",
    "Gaps",
    "Inputs",
    "Interrupted",
    "Lighting",
    "Monitor",
    "Occlusion",
    "Pad",
    "Pollution",
    "Problem",
    "Profile",
    "Retraining",
    "Robustness",
    "Scan",
    "Search",
    "SenseSearch",
    "Shortcuts",
    "Step",
    "Stress",
    "Suite",
    "Surprise",
    "Walkthrough",
    "Warning",
    "apfd",
    "attack",
    "compare",
    "cover",
    "excite",
    "explain",
    "explore",
    "find_gaps",
    "find_pollution",
    "find_repeats",
    "find_shortcuts",
    "gauge",
    "load",
    "minimize",
    "monitor",
    "prioritize",
    "profile",
    "reach",
    "read",
    "reset_neurons",
    "retrain",
    "robustness",
    "scan",
    "sense",
    "stress",
    "surprise",
    "zoo",
]

_HOMES = {
    **dict.fromkeys(["KMNC", "NBC", "NC", "SNAC", "TKNC", "TKNP"], "coverage.criteria"),
    **dict.fromkeys(["Error", "Interrupted", "Warning"], "core.errors"),
    **dict.fromkeys(["Monitor", "monitor"], "coverage.monitor"),
    **dict.fromkeys(["Ball", "Blackout", "Features", "Lighting", "Occlusion"], "generate.constraints"),
    **dict.fromkeys(["Search", "explore"], "generate.explore"),
    "Excitation": "excitable.result",
    "excite": "excitable.excite",
    "reset_neurons": "excitable.reset",
    **dict.fromkeys(["SenseSearch", "sense"], "excitable.sense"),
    "Gains": "generate.gains",
    "Suite": "generate.suite",
    "attack": "generate.attack",
    "gauge": "generate.gauge",
    "reach": "generate.reach",
    "Coverage": "coverage.result",
    "Domain": "core.domain",
    "Profile": "coverage.profile_result",
    "cover": "coverage.cover",
    "load": "registry",
    "profile": "coverage.profile",
    **dict.fromkeys(["apfd", "minimize", "prioritize"], "evaluate.prioritize"),
    "Pollution": "repair.pollution_result",
    "Retraining": "repair.retrain_result",
    "Robustness": "evaluate.robustness_result",
    "find_pollution": "repair.pollution",
    "retrain": "repair.retrain",
    "robustness": "evaluate.robustness",
    "find_gaps": "coverage.gaps.find",
    "Gaps": "coverage.gaps.result",
    "Conditions": "conditions.conditions",
    "surprise": "coverage.surprise.measure",
    "Surprise": "coverage.surprise.result",
    "stress": "evaluate.stress",
    "compare": "evaluate.compare",
    "Stress": "evaluate.stress_result",
    "Comparison": "evaluate.comparison",
    "find_repeats": "audit.repeats",
    "find_shortcuts": "excitable.shortcuts.find",
    "Shortcuts": "excitable.shortcuts.result",
    "explain": "excitable.explanation.explain",
    "Explanation": "excitable.explanation.result",
    "Pad": "notebook.pad.pad",
    "Step": "notebook.walkthroughs.step",
    "Walkthrough": "notebook.walkthroughs.walkthrough",
    "Inputs": "store.readers.inputs",
    "scan": "audit.scan",
    "Scan": "audit.result",
    "Problem": "audit.problem",
    "read": "store.readers.reader",
}


def __getattr__(name: str) -> object:
    if name == "zoo":
        return _import_module("dxnb.zoo")
    if name == "__version__":
        return _import_module("importlib.metadata").version("dxnb")
    if name not in _HOMES:
        raise AttributeError(f"module 'dxnb' has no attribute {name!r}")
    return getattr(_import_module(f"dxnb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)


def load_ipython_extension(shell: object) -> None:
    """Called by `%load_ext dxnb`."""
    _import_module("dxnb.notebook.magics").register(shell)


def unload_ipython_extension(shell: object) -> None:
    """Called by `%unload_ext dxnb` and `%reload_ext dxnb`."""
    _import_module("dxnb.notebook.magics").unregister(shell)
