"""`%dnn_scan`."""

import ast
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

from dxnb.audit.problem import QUESTIONS
from dxnb.audit.result import Scan
from dxnb.audit.scan import scan, scanner
from dxnb.audit.scanner import Scanner
from dxnb.core.errors import Error, Interrupted
from dxnb.notebook.calls import Call, Grammar, as_operand
from dxnb.notebook.session import Session

_GRAMMAR = Grammar("%dnn_scan", "MODEL INPUTS [LABELS]", scan, {"skip": QUESTIONS})
_POSITIONAL = "model", "x_test", "y_test"


@magics_class
class ScanMagics(Magics):
    """Registers `%dnn_scan` with IPython."""

    @no_var_expand
    @needs_local_scope
    @line_magic
    def dnn_scan(self, line: str, local_ns: dict[str, Any] | None = None) -> Scan:
        """Find out what is wrong with a model. Each problem arrives as a card, with the inputs that show it.

        Usage::

          %dnn_scan model x_test y_test
          report = %dnn_scan model x_test y_test --train (x_train, y_train)      more checks can run

        Options::

          --train T          what it was trained on: (x_train, y_train), a dataset, or the inputs alone
          --baseline M       an earlier version, to compare it with
          --slices S         groups of tests that you care about, by name
          --conditions C     the changes that your inputs may undergo, such as Conditions(rotate=15, blur=1)
          --skip K           checks to leave out, such as fragile,drift
          --class-names L    a list, for the cards

        Every other argument of ``dxnb.scan`` is an option too, such as --domain, --preprocess and --tolerance. Each
        value is a Python expression. Put one that has spaces outside brackets in parentheses.
        """
        session = Session.of(self.shell)
        try:
            begun = scanner_of(line, {**session.shell.user_ns, **(local_ns or {})})
            return session.scan(begun) if session.has_widgets else begun.run()
        except Error as error:
            raise UsageError(str(error)) from None
        except Interrupted as interrupt:
            raise session.kept_partial(interrupt) from None


def scanner_of(line: str, namespace: Mapping[str, Any]) -> Scanner:
    call = _GRAMMAR.read(line, namespace)
    arguments, options = call.evaluated(namespace)
    return scanner(*arguments, **options, names=_names(call))


def _names(call: Call) -> dict[str, str]:
    """The line's expression for each argument, for the code that a problem offers."""
    names = dict(zip(_POSITIONAL, call.arguments, strict=False)) | call.options
    pair = ast.parse(names.get("train", "None"), mode="eval").body
    if isinstance(pair, ast.Tuple) and len(pair.elts) == 2:
        names["x_train"], names["y_train"] = map(ast.unparse, pair.elts)
    return {name: as_operand(source) for name, source in names.items()}
