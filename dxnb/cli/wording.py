"""What the command says on standard error, and how it spells the library's arguments there."""

import sys

from dxnb.core.text import printable

_OPTIONS = (
    "batch_size checkpoint class_names conditions constraint criteria decimal domain encoding labels lambda2 layers "
    "margin neurons objective preprocess profile sample_rate scale shape step_size steps target task tolerance "
    "accept serious skip slices"
)
_FLAGS = {name: f"--{name.replace('_', '-')}" for name in _OPTIONS.split()} | {"output": "--head", "folder": "--export"}


def say(message: str) -> None:
    """On standard error, in one line."""
    print(f"dxnb: {printable(message)}", file=sys.stderr)


def spelled(name: str, value: str) -> str | None:
    """An argument and its value as they are typed on the command line. None if the command has no such option."""
    if name == "header":
        return "--no-header" if value == "False" else "--header"
    if name == "path":
        return value
    if name in ("model", "models"):
        return f"the {name} {value}".rstrip()
    if name not in _FLAGS:
        return None
    if value == "None":
        return f"no {_FLAGS[name]} is given"
    if value.startswith(("(", "[")) and name in ("scale", "shape"):
        value = value.strip("([,])").replace(",", "")
    return f"{_FLAGS[name]} {value}".rstrip()
