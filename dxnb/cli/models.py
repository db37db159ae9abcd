"""Models on the command line: files, or the functions that make them."""

import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dxnb.backends.base import default_backend, is_model
from dxnb.core import checks
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.keys import UniqueKeys
from dxnb.core.types import Model
from dxnb.model.loading import live_model

HELP = "a .keras or .h5 file, or module:function for one with custom layers"
_FUNCTION = re.compile(r"(?P<module>.+\.py|\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")


def several(texts: list[str]) -> dict[str, Model]:
    """By their files' names. A function may give a list or a dict of them."""
    found, keys = {}, UniqueKeys()
    for text in texts:
        path = checks.path("model", text)
        if path.suffix == ".py":
            raise Error(f"MODEL {text!r} names no function. Write {text}:function.")
        if path.exists() or not _FUNCTION.fullmatch(text):
            found[keys.claim(path.stem)] = default_backend().load_model(path)
            continue
        made = function(text, "MODEL")
        if not is_model(made):
            with wrap_user_error(f"MODEL {text!r}", "It is called with no arguments, and must return a keras.Model."):
                made = made()
        if made is None:
            raise Error(f"MODEL {text!r} returned None. Have it return a keras.Model.")
        listed = made if isinstance(made, list | tuple) else [made]
        named = made.items() if isinstance(made, Mapping) else [(live_model(model).name, model) for model in listed]
        found |= {keys.claim(str(name)): live_model(model) for name, model in named}
    return found


def one(text: str) -> Model:
    found = several([text])
    if len(found) != 1:
        raise Error(f"MODEL {text!r} gives {len(found)} models. Pass a function that returns one.")
    return next(iter(found.values()))


def function(text: str, option: str) -> Any:
    """`module:name` or `path/to/file.py:name`."""
    if not (match := _FUNCTION.fullmatch(text)):
        raise Error(f"{option} {text!r} names no function. Write module:function or file.py:function.")
    default_backend()  # dxnb starts TensorFlow quietly, and the user's import would not.
    with wrap_user_error(f"{option} {text!r}", "Check the names, from the folder that you are in."):
        try:
            return functools.reduce(getattr, match["name"].split("."), _imported(match["module"]))
        except SystemExit:
            raise RuntimeError("the module exits as it is imported") from None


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
