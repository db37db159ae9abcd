"""`%dnn_excite`."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

from dxnb.core.errors import Error, Interrupted
from dxnb.excitable import estimators, perturb
from dxnb.excitable.excite import excitation_run, excite
from dxnb.excitable.result import Excitation
from dxnb.generate import constraints
from dxnb.generate.explore import explore
from dxnb.generate.suite import Suite
from dxnb.model.layout import CONVENTIONS
from dxnb.notebook.calls import Grammar
from dxnb.notebook.inspector import names
from dxnb.notebook.inspector.inspection import Inspection
from dxnb.notebook.session import Session

_WORDS = {
    "method": estimators.METHODS,
    "direction": perturb.DIRECTIONS,
    "neurons": CONVENTIONS,
    "loss": (),
    "constraint": (*constraints.BY_NAME, "conditions"),
}
_GRAMMAR = Grammar("%dnn_excite", "MODEL INPUTS LABELS", excite, _WORDS, extras=("constraint",))
_SHARED_WITH_SEARCH = "domain", "preprocess", "task", "output", "class_names", "batch_size", "max_batches", "seed"


@magics_class
class ExciteMagics(Magics):
    """Registers `%dnn_excite` with IPython."""

    @no_var_expand
    @needs_local_scope
    @line_magic
    def dnn_excite(self, line: str, local_ns: dict[str, Any] | None = None) -> Excitation:
        """See which neurons are to blame when a small change misleads a model, and reset them.

        Usage::

          %dnn_excite model x_test[:20] y_test[:20]
          %dnn_excite model suite                             a suite's findings, each beside its seed
          ex = %dnn_excite model x_test[:20] y_test[:20]      the values of all the inputs

        Options::

          --eps E            the size of the perturbation, in raw units; a tenth of the range if left out
          --direction D      gradient or random
          --perturbed X      or a perturbed twin of your own for each input
          --constraint C     or search for one, within dxnb.Conditions(...), dxnb.Features(...) or another constraint
          --layers L         activations, fc1,fc2 or conv*; a list of names, or a predicate
          --threshold T      excitable above this share of the layer's largest value
          --method M         path, sampled, exact or sweep; by default path, and sweep for a deep model
          --class-names L    a list, for the images; a suite's seeds bring its names

        Every other argument of ``dxnb.excite`` is an option too, such as --domain, --loss and --preprocess. Each value
        is a Python expression. Put one that has spaces outside brackets in parentheses.
        """
        session = Session.of(self.shell)
        namespace = {**session.shell.user_ns, **(local_ns or {})}
        try:
            inspection = inspection_of(line, namespace, may_sweep=session.has_widgets)
        except Error as error:
            raise UsageError(str(error)) from None
        except Interrupted as interrupt:
            raise session.kept_partial(interrupt) from None
        if not session.has_widgets:
            return inspection.excitation
        session.inspect(inspection)
        return session.mark_shown(inspection.excitation)


def inspection_of(line: str, namespace: dict[str, Any], *, may_sweep: bool = True) -> Inspection:
    call = _GRAMMAR.read(line, namespace)
    arguments, options = call.evaluated(namespace)
    behind = names.suite_behind(arguments[1], call.arguments[1], namespace)
    return inspection_from(*arguments, may_sweep=may_sweep, behind=behind, **options)


def inspection_from(
    model: Any, x: Any, *y: Any, may_sweep: bool = True, behind: Suite | None = None, **options: Any
) -> Inspection:
    """From the values of a line. `behind` is the suite whose seeds `x` are."""
    if (constraint := options.pop("constraint", None)) is not None:
        shared = {name: options[name] for name in _SHARED_WITH_SEARCH if name in options}
        x, y = explore(model, x, *y, constraint=constraint, **shared), ()
        options = {name: value for name, value in options.items() if name not in ("domain", "max_batches")}
    if isinstance(x, Suite):
        return Inspection.of_suite(model, x, *y, may_sweep=may_sweep, **options)
    begun = excitation_run(model, x, *y, **options)
    if behind is not None:
        names.take_names(begun, behind)
    return Inspection(begun, options.get("preprocess"), may_sweep=may_sweep and "method" not in options)
