"""What the commands' lines share. Nothing on a line is ever run as Python."""

import argparse
import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from dxnb.core import checks
from dxnb.core.errors import Error, summarize_error

Commands: TypeAlias = Callable[..., argparse.ArgumentParser]


def command(commands: Commands, name: str, about: str, run: Callable[[Any], bool]) -> argparse.ArgumentParser:
    """`run` returns whether its checks passed."""
    parser = commands(name, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(run=run)
    return parser


def words(texts: list[str] | None) -> list[str]:
    """Of an option that may be repeated, or list several with commas outside brackets."""
    parts = (re.findall(r"(?:\([^()]*\)|[^,])+", text) or [text] for text in texts or ())
    return [word.strip() for found in parts for word in found]


def made(option: str, text: str, classes: Mapping[str, Any]) -> Any:
    """A bare name stays a name. `NC(0.25)` is made, from literals only."""
    name, bracket, rest = text.removeprefix("dxnb.").partition("(")
    if (name := name.strip().lower()) not in classes:
        raise Error(f"{option} {text!r} is unknown. {checks.suggest(name, classes)}")
    if not bracket:
        return name
    try:
        call = ast.parse(f"f({rest}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError("it is not one call")
        arguments = [ast.literal_eval(part) for part in call.args]
        return classes[name](*arguments, **{str(part.arg): ast.literal_eval(part.value) for part in call.keywords})
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        cause = (
            "it holds something other than plain values" if "malformed node" in str(error) else summarize_error(error)
        )
        raise Error(f"{option} {text!r} cannot be read: {cause}. Write numbers, lists and quoted names.") from None


def given(asked: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(asked, name)) is not None}
