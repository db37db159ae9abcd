"""Models on the command line: files, or the functions that make them."""

import functools
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dxnb.backends.base import adapt, is_model
from dxnb.backends.functions.runtimes import Callee
from dxnb.backends.records import InputSpec
from dxnb.backends.starting import users_imports
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Model
from dxnb.model.loading import as_model, model_or_callee

HELP = "a .keras or .h5 file, or module:function for a PyTorch model or one with custom layers"
ANY_HELP = "a .keras, .h5 or .tflite file, or module:function, which makes a model or is one"
_FUNCTION = re.compile(r"(?P<module>.+\.py|\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")


def several(texts: list[str], *, functions: bool = False) -> dict[str, Model]:
    """By their files' names. A function may give a list or a dict of them.

    With `functions`, for a command that needs no neurons, a .tflite file and a function of a batch are models too.
    """
    found, keys = {}, UniqueKeys()
    loaded = model_or_callee if functions else as_model
    for text in texts:
        path = checks.path("model", text)
        if path.suffix == ".py":
            raise Error(f"MODEL {text!r} names no function. Write {text}:function.")
        if path.exists() or not _FUNCTION.fullmatch(text):
            found[keys.claim(path.stem)] = loaded(path)
            continue
        made = function(text, "MODEL")
        if functions and not is_model(made) and not _is_factory(made):
            made = {text.rpartition(":")[2]: made}
        elif not is_model(made):
            with wrap_user_error(f"MODEL {text!r}", "It is called with no arguments, and must return a model."):
                made = made()
        if made is None:
            raise Error(f"MODEL {text!r} returned None. Have it return a keras.Model or a torch.nn.Module.")
        listed = made if isinstance(made, list | tuple) else [made]
        named = made.items() if isinstance(made, Mapping) else [(None, model) for model in listed]
        for name, model in named:
            live = loaded(model)
            own_name = live.name if isinstance(live, Callee) else adapt(live).name
            found[keys.claim(str(own_name if name is None else name))] = live
    return found


def _is_factory(made: Any) -> bool:
    """Can it be called with no arguments? A model needs a batch."""
    try:
        inspect.signature(made).bind()
    except (TypeError, ValueError):
        return False
    return True


def declared_inputs(model: Model) -> list[InputSpec]:
    return (model.inputs if isinstance(model, Callee) else adapt(model).inputs()) or []


def one(text: str, *, functions: bool = False) -> Model:
    found = several([text], functions=functions)
    if len(found) != 1:
        raise Error(f"MODEL {text!r} gives {len(found)} models. Pass a function that returns one.")
    return next(iter(found.values()))


def function(text: str, option: str) -> Any:
    """`module:name` or `path/to/file.py:name`."""
    if not (match := _FUNCTION.fullmatch(text)):
        raise Error(f"{option} {text!r} names no function. Write module:function or file.py:function.")
    with wrap_user_error(f"{option} {text!r}", "Check the names, from the folder that you are in."), users_imports():
        try:
            return functools.reduce(getattr, match["name"].split("."), _imported(match["module"]))
        except SystemExit:
            raise RuntimeError("the module exits as it is imported") from None


def loading_code(variable: str, text: str) -> str:
    """Python that gives a variable the model that `one` makes of this text."""
    if Path(text).exists() or not _FUNCTION.fullmatch(text):
        return f"{variable} = {text!r}"
    made = function(text, "MODEL")
    return importing_code(variable, text) + "()" * (not is_model(made) and _is_factory(made))


def importing_code(variable: str, text: str) -> str:
    """Likewise for `function`."""
    module, _, name = text.rpartition(":")
    if not module.endswith(".py"):
        return f"import {module}\n{variable} = {module}.{name}"
    first, dot, rest = name.partition(".")
    return f"import runpy\n{variable} = runpy.run_path({module!r})[{first!r}]{dot}{rest}"


def _imported(name: str) -> Any:
    folder = str((Path(name).parent if name.endswith(".py") else Path()).absolute())
    if folder not in sys.path:
        sys.path.insert(0, folder)  # As Python does for a script, so that it finds its neighbours.
    if not name.endswith(".py"):
        return importlib.import_module(name)
    return _from_file(Path(name).absolute())


@functools.cache
def _from_file(path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module
