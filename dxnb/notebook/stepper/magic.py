"""`%dnn_explore`."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

import dxnb
from dxnb.errors import Error
from dxnb.generate import constraints, objectives, tasks
from dxnb.generate.exploring import Search
from dxnb.notebook import lines
from dxnb.notebook.session import Session
from dxnb.notebook.stepper.recipe import Recipe

_OPTIONS = {
    f"--{name.replace('_', '-')}": name
    for name, parameter in inspect.signature(Search).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY and name != "batch_size"
}
# Options that take a bare word, with the words that are never a variable.
_WORDS = {"constraint": constraints.BY_NAME, "objective": objectives.NAMES, "task": tasks.BY_NAME}
_WORDS |= {"target": (), "output": (), "criterion": ("nc",)}
_CLASS_CALL = re.compile(r"(Ball|Blackout|Domain|Features|Lighting|NC|Occlusion)\(")


@magics_class
class ExploreMagics(Magics):
    @no_var_expand
    @needs_local_scope
    @line_magic
    def dnn_explore(self, line: str, local_ns: dict[str, Any] | None = None) -> Search:
        """Step through a search for inputs on which models disagree, one seed at a time.

        Usage::

          %dnn_explore models x_test[:20] --constraint occlusion
          %dnn_explore model x_test[:20] y_test[:20] --constraint Ball(0.1)
          search = %dnn_explore models x_test[:20]      the findings are in search.suite

        Options::

          --constraint C     lighting, occlusion, blackout, ball, or such as Occlusion(9, 9, 10, 10)
          --domain D         such as Domain(0, 1, levels=256); inferred from the seeds if left out
          --steps N          the most for each seed
          --step-size S      in raw units
          --objective O      margin or paper
          --lambda1 W        the weight of lowering the target model
          --lambda2 W        the weight of raising uncovered neurons
          --class-names L    a list, for the pictures

        Every other argument of ``dxnb.explore`` but ``batch_size`` is an option too, such as --target, --preprocess,
        --tolerance and --seed. Each value is a Python expression. Put one that has spaces outside brackets in
        parentheses.
        """
        session = Session.of(self.shell)
        namespace = {**session.shell.user_ns, **(local_ns or {})}
        try:
            recipe = _read(line, namespace)
            namespace = {"dxnb": dxnb, **namespace}
            arguments = [lines.evaluate(source, namespace) for source in recipe.arguments]
            options = {name: lines.evaluate(source, namespace) for name, source in recipe.options.items()}
            search = Search(*arguments, **options, batch_size=1)
        except Error as error:
            raise UsageError(str(error)) from None
        if not session.has_widgets:
            print(f"The stepper needs a notebook. Call .step() or .run() on this search: {search!r}")
        else:
            session.step_through(search, recipe)
        return session.mark_shown(search)


def _read(text: str, namespace: Mapping[str, Any]) -> Recipe:
    lines.refuse_help(text, "%dnn_explore")
    if any(word.startswith("--batch-size") for word in lines.split(text)):
        raise Error("--batch-size does not go with the stepper, which takes one seed at a time. Call dxnb.explore.")
    line = lines.parse(text, valued=_OPTIONS, switches=())
    for word in line.arguments:
        if keyword := re.match(r"(\w+)=(?!=)", word):
            raise Error(f"{word} is how a call takes it. Write --{keyword[1].replace('_', '-')} and then the value.")
    if len(line.arguments) not in (2, 3):
        raise lines.miscounted(line.arguments, "%dnn_explore MODELS SEEDS [LABELS]", "%dnn_explore")
    options = {_OPTIONS[option]: values[0] for option, values in line.options.items()}
    arguments = [_enclosed(source) for source in line.arguments]
    return Recipe(arguments, {name: _source(name, text, namespace) for name, text in options.items()})


def _source(name: str, text: str, namespace: Mapping[str, Any]) -> str:
    """As it would be written in a call."""
    is_word = name in _WORDS and text.isidentifier() and text != "None"
    if is_word and (text in _WORDS[name] or text not in namespace):
        return repr(text)
    call = _CLASS_CALL.match(text)
    return f"dxnb.{text}" if call and call[1] not in namespace else _enclosed(text)


def _enclosed(text: str) -> str:
    """`a, b` is one argument on a magic's line."""
    return f"({text})" if len(lines.split(text, ",")) > 1 else text
