"""What a `%dnn_cover` line asks for, as Python values."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.coverage import criteria, gate
from dxnb.coverage.profile import profile
from dxnb.coverage.profile_result import Profile
from dxnb.model.layout import CONVENTIONS
from dxnb.notebook import lines

ACTIONS = ("--report", "--list", "--reset", "--detach")
_MEASURING = (
    "--train",
    "--profile",
    "--criteria",
    "--neurons",
    "--layers",
    "--domain",
    "--batch-size",
    "--max-batches",
)
_GATES = ("--fail-under", "--fail-on")
_CRITERIA = {name: cls for cls in criteria.BY_NAME.values() for name in (cls.name, cls.__name__)}
_KEYWORDS = {"--neurons": tuple(CONVENTIONS), "--layers": ("activations",), "--criteria": tuple(_CRITERIA)}
_IN_SCOPE: dict[str, Mapping[str, Any]] = {"--criteria": _CRITERIA, "--domain": {"Domain": Domain}}
_PLAIN_NAMES = re.compile(r"[\w*?/#.,\s-]+")
# The options that each form takes, and how many arguments.
_FORMS = {
    "measure": ((*_MEASURING, *_GATES, "--class-names"), (2,)),
    "attach": ((*_MEASURING, "--no-training"), (1,)),
    "cell": ((*_MEASURING, "--no-training", *_GATES), (1,)),
    "--report": (("--report", *_GATES), (0, 1)),
    "--list": (("--list",), (0, 1)),
    "--reset": (("--reset",), (0, 1)),
    "--detach": (("--detach",), (0, 1)),
}
_USAGE = {
    "measure": "%dnn_cover MODEL INPUTS",
    "attach": "%dnn_cover MODEL",
    "cell": "%%dnn_cover MODEL",
    **{action: f"%dnn_cover {action} [MODEL]" for action in ACTIONS},
}


class Defaults(Protocol):
    """What `%config` sets."""

    neurons: Any
    batch_size: Any
    criteria: Any


class CoverLine:
    """A parsed `%dnn_cover` line. Its expressions are evaluated when they are asked for."""

    def __init__(self, text: str, namespace: Mapping[str, Any], defaults: Defaults, *, has_cell: bool) -> None:
        self._namespace, self._defaults = namespace, defaults
        lines.refuse_help(text, "%dnn_cover")
        line = lines.parse(
            text,
            valued=(*_MEASURING, *_GATES, "--class-names"),
            switches=(*ACTIONS, "--no-training"),
            repeatable=_GATES,
        )
        self.arguments, self._options = line.arguments, line.options
        action = next((name for name in line.options if name in ACTIONS), None)
        self.form = "cell" if has_cell else action or ("measure" if len(line.arguments) > 1 else "attach")
        allowed, n_arguments = _FORMS[self.form]
        if len(line.arguments) not in n_arguments:
            raise lines.miscounted(line.arguments, _USAGE[self.form], "%dnn_cover")
        for name in line.options:
            if name not in allowed:
                raise Error(f"{name} does not go with {_USAGE[self.form]}, which takes {', '.join(allowed)}.")
        if "--train" in line.options and "--profile" in line.options:
            raise Error("--train makes a profile, and --profile gives one. Use one of them.")
        if "--class-names" in line.options and "--train" not in line.options:
            raise Error("--class-names names the classes of gaps, and those need --train. Add it, or leave this out.")
        for name in ("--batch-size", "--max-batches"):
            if name in line.options and self.form != "measure" and "--train" not in line.options:
                raise Error(f"{name} is for the inputs on this line, and there are none. Leave it out.")
        self.gates = [self._gate(word) for word in self._words("--fail-under")]
        self.fail_on = self._fail_on(self._words("--fail-on"))

    def has(self, option: str) -> bool:
        return option in self._options

    def argument(self, index: int) -> Any:
        return self._evaluate(self.arguments[index]) if index < len(self.arguments) else None

    def option(self, name: str, default: Any = None) -> Any:
        if name not in self._options:
            return default
        text = self._options[name][0]
        if name in _KEYWORDS and _PLAIN_NAMES.fullmatch(text):
            words = text.replace(",", " ").split()
            # A name needs no quotes, unless it is also a variable.
            if all(word in _KEYWORDS[name] or word.partition(".")[0] not in self._namespace for word in words):
                return words[0] if len(words) == 1 else words
        return self._evaluate(text, _IN_SCOPE.get(name))

    def domain(self) -> Domain | None:
        if not isinstance(domain := self.option("--domain"), Domain | None):
            raise Error(f"--domain is {checks.brief(domain)}, which is not a Domain. Pass data.domain, say.")
        return domain

    def batching(self) -> dict[str, Any]:
        return {
            "batch_size": self.option("--batch-size", self._defaults.batch_size),
            "max_batches": self.option("--max-batches"),
        }

    def settings(self, model: Model, train: Any) -> dict[str, Any]:
        """The arguments that `cover` and `monitor` share. With --train, the profile is made here."""
        given, layers = self.option("--profile"), self.option("--layers")
        neurons = self.option("--neurons", self._defaults.neurons if given is None else None)
        # Whatever can be refused is refused before the long work.
        has_profile = self.has("--train") or given is not None
        chosen = criteria.chosen(self.option("--criteria", self._defaults.criteria), has_profile=has_profile)
        for it in self.gates:
            criteria.find(it.criterion, chosen)
        if isinstance(train, Profile):
            raise Error("--train takes the training inputs, and this is a Profile. Pass it with --profile.")
        if self.has("--train"):
            try:
                given, layers = profile(model, train, neurons=neurons, layers=layers, **self.batching()), None
            except Error as error:
                raise Error(f"While profiling on --train: {error}") from None
        return {"profile": given, "criteria": chosen, "neurons": neurons, "layers": layers}

    def _words(self, option: str) -> list[str]:
        return [word for text in self._options.get(option, []) for word in lines.split(text, ", ")]

    def _fail_on(self, words: list[str]) -> set[str]:
        """What --report's monitor was given is not known until it is found."""
        if "gap" in words and self.form != "measure":
            raise Error("--fail-on gap needs both sets on the line. Write %dnn_cover MODEL TESTS --train x_train.")
        has_profile = self.has("--train") or self.has("--profile") or self.form == "--report"
        return gate.fail_on(words, has_train=self.has("--train"), has_profile=has_profile)

    def _gate(self, word: str) -> gate.Gate:
        name, amount = gate.split_gate(word)
        if name.isidentifier():
            return gate.gate(name, amount)
        return gate.gate(criteria.chosen(self._evaluate(name, _CRITERIA), has_profile=True)[0], amount)

    def _evaluate(self, expression: str, extra: Mapping[str, Any] | None = None) -> Any:
        return lines.evaluate(expression, {**self._namespace, **(extra or {})})
