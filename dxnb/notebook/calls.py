"""Read a magic's line as a call: its words are the arguments, and its options the keywords."""

import ast
import dataclasses
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import dxnb
from dxnb.core.errors import Error
from dxnb.generate import constraints
from dxnb.model import tasks
from dxnb.notebook import lines

_CLASSES = ("Domain", "NC", "Conditions", *(cls.__name__ for cls in constraints.BUILT_IN))
_CLASS_CALL = re.compile(rf"({'|'.join(_CLASSES)})\(")
_WORDS: dict[str, Collection[str]] = {"task": tasks.BY_NAME, "output": (), "layers": ("activations",)}
_TIGHT = ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List, ast.Dict
_LAYER_NAMES = re.compile(r"[\w/*?#.-]+(,[\w/*?#.-]+)*")


@dataclasses.dataclass(frozen=True)
class Call:
    """As source code."""

    arguments: list[str]
    options: dict[str, str]
    of_each_model: tuple["Call", ...] = ()  # Of a search: one of its models, with that one's `preprocess`.

    def line(self, magic: str) -> str:
        options = [f"--{name.replace('_', '-')} {as_word(source)}" for name, source in self.options.items()]
        return " ".join([magic, *map(as_word, self.arguments), *options])

    def evaluated(self, namespace: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        namespace = {"dxnb": dxnb, **namespace}
        arguments = [lines.evaluate(source, namespace) for source in self.arguments]
        return arguments, {name: lines.evaluate(source, namespace) for name, source in self.options.items()}


@dataclasses.dataclass(frozen=True)
class Grammar:
    """The form of one magic's line, taken from the signature of the function that it calls."""

    magic: str
    usage: str
    function: Callable[..., Any]
    words: Mapping[str, Collection[str]]  # Options that take a bare word, with the words that are never a variable.
    extras: tuple[str, ...] = ()  # Options of the magic that the function does not have.

    def read(self, text: str, namespace: Mapping[str, Any]) -> Call:
        lines.refuse_help(text, self.magic)
        parameters = inspect.signature(self.function).parameters.values()
        names = {f"--{it.name.replace('_', '-')}": it.name for it in parameters if it.kind is it.KEYWORD_ONLY}
        names |= {f"--{name}": name for name in self.extras}
        words, flags = lines.split(text), {f"--{it.name}" for it in parameters if it.default is False}
        # An option that is off by default needs no value, if none follows it.
        bare = {word for word, after in zip(words, [*words, "--"][1:], strict=True) if after.startswith("--")} & flags
        line = lines.parse(text, valued=names, switches=bare)
        for word in line.arguments:
            if keyword := re.match(r"(\w+)=(?!=)", word):
                raise Error(
                    f"{word} is how a call takes it. Write --{keyword[1].replace('_', '-')} and then the value."
                )
        if len(line.arguments) not in (2, 3):
            raise lines.miscounted(line.arguments, f"{self.magic} {self.usage}", self.magic)
        options = {names[option]: values[0] if values else "True" for option, values in line.options.items()}
        arguments = [_enclosed(source) for source in line.arguments]
        return Call(arguments, {name: self._source(name, text, namespace) for name, text in options.items()})

    def _source(self, name: str, text: str, namespace: Mapping[str, Any]) -> str:
        """As it would be written in a call."""
        words = {**_WORDS, **self.words}
        is_word = name in words and text.isidentifier() and text != "None"
        if is_word and (text in words[name] or text not in namespace):
            return repr(text)
        is_listed = name in ("layers", "skip") and not text.isidentifier() and _LAYER_NAMES.fullmatch(text)
        if is_listed and text.partition(".")[0] not in namespace:
            return repr(text.split(","))
        call = _CLASS_CALL.match(text)
        return f"dxnb.{text}" if call and call[1] not in namespace else _enclosed(text)


def as_word(source: str) -> str:
    """An expression that a magic's line does not split."""
    return f"({source})" if len(lines.split(source)) > 1 else source


def as_operand(source: str) -> str:
    """An expression that can be indexed as it stands."""
    is_tight = isinstance(ast.parse(source, mode="eval").body, _TIGHT)
    return source if is_tight else f"({source})"


def _enclosed(text: str) -> str:
    """`a, b` is one argument on a magic's line."""
    return f"({text})" if len(lines.split(text, ",")) > 1 else text
