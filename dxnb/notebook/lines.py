"""Split a magic's line into expressions and options."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Any

from dxnb.core import checks
from dxnb.core.errors import Error, summarize_error

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_STRING = re.compile(r"""(\"{3}|'{3}|"|')(?:\\.|(?!\1)[^\\])*\1""", re.DOTALL)
_OPTION = re.compile(r"(--[A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)


def split(line: str, separators: str = " \t\r\n") -> list[str]:
    """At separators outside brackets and quotes, but not after a comma. A word that begins with # begins a comment."""
    words, expected, at = [""], [], 0
    while at < len(line):
        piece = line[at]
        if piece in "'\"":
            if not (string := _STRING.match(line, at)):
                raise Error(f"The quote in {line[at:]} is never closed. Add the closing {piece}.")
            piece = string[0]
        elif piece in _CLOSING:
            expected.append(_CLOSING[piece])
        elif piece in _CLOSING.values() and (not expected or expected.pop() != piece):
            raise Error(f"The {piece} in {words[-1]}{piece} closes nothing. Check the brackets.")
        elif piece == "#" and not expected and not words[-1]:
            break
        if piece in separators and not expected and not words[-1].endswith(","):
            words.append("")
        else:
            words[-1] += piece
        at += len(piece)
    if expected:
        raise Error(f"A bracket in {words[-1]} is never closed. Add the closing {expected[-1]}.")
    return [word for word in words if word]


@dataclasses.dataclass
class Line:
    """The source text of a line's arguments and options."""

    arguments: list[str]
    options: dict[str, list[str]]  # A switch has no values.


def parse(line: str, *, valued: Collection[str], switches: Collection[str], repeatable: Collection[str] = ()) -> Line:
    parsed, words = Line([], {}), split(line)
    if words and words[-1].endswith(";"):
        words = [word for word in (*words[:-1], words[-1].rstrip(";")) if word]
    while words:
        word = words.pop(0)
        if f"-{word}" in (*valued, *switches):
            raise Error(f"{word} is not an option. Did you mean '-{word}'?")
        if not (option := _OPTION.fullmatch(word)):
            parsed.arguments.append(word)
            continue
        name, value = option.groups()
        if name not in (*valued, *switches):
            raise Error(f"{name} is not an option. {checks.suggest(name, [*valued, *switches])}")
        if name in parsed.options and name not in repeatable:
            raise Error(f"{name} is given twice. Give it once.")
        values = parsed.options.setdefault(name, [])
        if name in switches:
            if value is not None:
                raise Error(f"{name} takes no value. Write just {name}.")
        elif value or (value is None and words and not _OPTION.fullmatch(words[0])):
            values.append(value or words.pop(0))
        else:
            raise Error(f"{name} needs a value after it.")
    return parsed


def refuse_help(line: str, magic: str) -> None:
    if {"-h", "--help"} & set(split(line)):
        raise Error(f"Run {magic}? for help.")


def miscounted(arguments: list[str], usage: str, magic: str) -> Error:
    is_split = any(re.search(r"^[^\w(\[{'\"]|[-+*/]$", word) for word in arguments)
    spaces = " Put an expression with spaces in parentheses." if is_split else ""
    if any(len(split(word, ",")) > 1 for word in arguments):
        spaces = " Separate them with spaces, not commas."
    return Error(f"Write {usage}; got {len(arguments)} arguments.{spaces} See {magic}?")


def evaluate(expression: str, namespace: Mapping[str, Any]) -> Any:
    try:
        # As globals, so that a lambda or comprehension in the expression sees the names too.
        return eval(expression, dict(namespace))
    except Exception as error:
        raise Error(f"Cannot evaluate {expression}: {type(error).__name__}: {summarize_error(error)}.") from None
