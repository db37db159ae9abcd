"""Coverage and debugging for Keras models, inside Jupyter.

The public names are resolved on first use, so importing dxnb imports no TensorFlow.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from dxnb import zoo
    from dxnb.coverage.criteria import KMNC, NBC, NC, SNAC, TKNC, TKNP
    from dxnb.coverage.measuring import cover
    from dxnb.coverage.monitoring import Monitor, monitor
    from dxnb.coverage.profiling import profile
    from dxnb.coverage.ranges import Profile
    from dxnb.coverage.result import Coverage
    from dxnb.domain import Domain
    from dxnb.errors import Error, Interrupted, Warning
    from dxnb.excitable.excitation import Excitation
    from dxnb.excitable.exciting import excite
    from dxnb.excitable.resetting import reset_neurons
    from dxnb.excitable.sensing import SenseSearch, sense
    from dxnb.generate.attacking import attack
    from dxnb.generate.constraints import Ball, Blackout, Features, Lighting, Occlusion
    from dxnb.generate.exploring import Search, explore
    from dxnb.generate.gains import Gains
    from dxnb.generate.gauging import gauge
    from dxnb.generate.reaching import reach
    from dxnb.generate.suite import Suite
    from dxnb.loading import load
    from dxnb.notebook.pad.sketch import Pad
    from dxnb.notebook.walkthroughs.steps import Step, Walkthrough
    from dxnb.repair.endurance import Robustness
    from dxnb.repair.ordering import apfd, minimize, prioritize
    from dxnb.repair.pollution import find_pollution
    from dxnb.repair.retraining import retrain
    from dxnb.repair.scorecard import Retraining
    from dxnb.repair.stressing import robustness
    from dxnb.repair.suspects import Pollution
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
    "Coverage",
    "Domain",
    "Error",
    "Excitation",
    "Features",
    "Gains",
    "Inputs",
    "Interrupted",
    "Lighting",
    "Monitor",
    "Occlusion",
    "Pad",
    "Pollution",
    "Profile",
    "Retraining",
    "Robustness",
    "Search",
    "SenseSearch",
    "Step",
    "Suite",
    "Walkthrough",
    "Warning",
    "apfd",
    "attack",
    "cover",
    "excite",
    "explore",
    "find_pollution",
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
    "sense",
    "zoo",
]

_HOMES = {
    **dict.fromkeys(["KMNC", "NBC", "NC", "SNAC", "TKNC", "TKNP"], "coverage.criteria"),
    **dict.fromkeys(["Error", "Interrupted", "Warning"], "errors"),
    **dict.fromkeys(["Monitor", "monitor"], "coverage.monitoring"),
    **dict.fromkeys(["Ball", "Blackout", "Features", "Lighting", "Occlusion"], "generate.constraints"),
    **dict.fromkeys(["Search", "explore"], "generate.exploring"),
    "Excitation": "excitable.excitation",
    "excite": "excitable.exciting",
    "reset_neurons": "excitable.resetting",
    **dict.fromkeys(["SenseSearch", "sense"], "excitable.sensing"),
    "Gains": "generate.gains",
    "Suite": "generate.suite",
    "attack": "generate.attacking",
    "gauge": "generate.gauging",
    "reach": "generate.reaching",
    "Coverage": "coverage.result",
    "Domain": "domain",
    "Profile": "coverage.ranges",
    "cover": "coverage.measuring",
    "load": "loading",
    "profile": "coverage.profiling",
    **dict.fromkeys(["apfd", "minimize", "prioritize"], "repair.ordering"),
    "Pollution": "repair.suspects",
    "Retraining": "repair.scorecard",
    "Robustness": "repair.endurance",
    "find_pollution": "repair.pollution",
    "retrain": "repair.retraining",
    "robustness": "repair.stressing",
    "Pad": "notebook.pad.sketch",
    **dict.fromkeys(["Step", "Walkthrough"], "notebook.walkthroughs.steps"),
    "Inputs": "store.readers.inputs",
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
