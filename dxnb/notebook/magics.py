"""`%dnn_cover` and `%%dnn_cover`, and the loading of all the magics."""

import ast
from typing import Any

import traitlets
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, needs_local_scope, no_var_expand
from IPython.display import display

from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural, printable
from dxnb.core.types import Model
from dxnb.coverage import summary
from dxnb.coverage.cover import measure
from dxnb.coverage.monitor import Monitor, attached_watches, monitor
from dxnb.coverage.request import Request
from dxnb.coverage.watch import Watch
from dxnb.model import tasks
from dxnb.model.layout import CONVENTIONS
from dxnb.model.loading import as_model, live_model
from dxnb.notebook import compat
from dxnb.notebook.comparing import Rereadable, compared
from dxnb.notebook.cover_line import CoverLine
from dxnb.notebook.cover_outcome import Outcome
from dxnb.notebook.findings import GAPS_KEPT_AS
from dxnb.notebook.inspector.magic import ExciteMagics
from dxnb.notebook.scan.magic import ScanMagics
from dxnb.notebook.session import Session
from dxnb.notebook.stepper.magic import ExploreMagics


class _UserCodeFailed(Exception):
    """Carries a dxnb.Error out of the user's own cell, past the handler for mistakes in the magic's line."""


@magics_class
class DxnbMagics(Magics):
    """Registers `%dnn_cover` and `%%dnn_cover` with IPython."""

    neurons = traitlets.Enum(list(CONVENTIONS), "channel", help="What a neuron is, where no profile says.").tag(
        config=True
    )
    batch_size = traitlets.Int(None, allow_none=True, min=1, help="None chooses by the model's size.").tag(config=True)
    criteria = traitlets.Any(None, help="A list of criteria or their names. None is all that apply.").tag(config=True)

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def dnn_cover(self, line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> Any:
        """Measure which neurons of a model your inputs reach.

        Usage::

          %dnn_cover model x_test --train x_train   measure once, with gaps and drift; returns the Coverage
          %dnn_cover model --train x_train          attach: later cells feed a live view, which shows drift
          %%dnn_cover model                         what this one cell exercises
          %dnn_cover --report [model]               the Coverage so far
          %dnn_cover --list | --reset | --detach [model]

        Options::

          --train X             profile on the training inputs first, for gaps, drift, KMNC, NBC and SNAC
          --profile P           or use a profile from dxnb.profile
          --criteria C          such as nc,tknc or [NC(0.25), KMNC(100)]
          --neurons N           channel or element
          --layers L            activations, fc1,fc2 or conv*; a list of names, or a predicate
          --domain D            so that inputs are shown with their columns' names, or played
          --class-names N       for the classes of gaps
          --batch-size N        for the inputs on this line
          --max-batches N       stop early; an endless dataset needs it
          --no-training         when attached, leave out passes in training mode
          --fail-under nc=60%   fail the cell below this; repeat it for other criteria
          --fail-on gap,drift   fail the cell if the tests lack a kind of input, or have drifted

        Each argument is a Python expression, such as ``x[:100, ...]`` or ``models["lenet5"]``. Put one
        that has spaces outside brackets in parentheses. See ``%config DxnbMagics`` for the defaults.
        """
        session = Session.of(self.shell)
        try:
            asked = CoverLine(line, {**session.shell.user_ns, **(local_ns or {})}, self, has_cell=cell is not None)
            outcome = self._carry_out(asked, session, cell or "", local_ns)
            failures = outcome.failures(asked)
        except Error as error:
            raise UsageError(str(error)) from None
        except _UserCodeFailed as carrier:
            raise carrier.args[0] from None
        except Interrupted as interrupt:
            raise session.kept_partial(interrupt) from None
        if failures:
            raise UsageError(" ".join(failures))
        return outcome.result

    def _carry_out(self, asked: CoverLine, session: Session, cell: str, local_ns: dict[str, Any] | None) -> Outcome:
        if asked.form.startswith("--"):
            return _act(asked, session)
        domain = asked.domain()
        if asked.form == "measure":
            return _measure(asked, session, domain)

        model, train = live_model(asked.argument(0)), asked.option("--train")
        attached = monitor(model, **asked.settings(model, train), training=not asked.has("--no-training"))
        if asked.form == "attach":
            for sentence in session.adopt(attached._watch, asked.arguments[0]):
                print(sentence)
            session.follow(attached._watch, train, domain)
            return Outcome(session.mark_shown(attached))
        with attached:
            session.follow(attached._watch, train, domain)
            try:
                _run_cell(session.shell, cell, local_ns)
            except KeyboardInterrupt:
                attached._watch.is_complete = False
                raise Interrupted(attached.coverage) from None
        return Outcome.of_monitor(attached._watch, session.mark_shown(attached.coverage))


def _measure(asked: CoverLine, session: Session, domain: Domain | None) -> Outcome:
    model, x, x_train = as_model(asked.argument(0)), asked.argument(1), asked.option("--train")
    names = tasks.class_names(asked.option("--class-names"))
    train = Rereadable(model, x_train, "training inputs") if asked.has("--train") else None
    request, batching = Request(**asked.settings(model, train and train.first)), asked.batching()
    tests = Rereadable(model, x, "tests")
    with session.measuring(model, x, x_train, domain) as panel:
        result = measure(model, tests.first if request.profile else x, request, **batching, observer=panel.tick)
        if request.profile:
            try:
                panel.show(result, "comparing")
                panel.findings = compared(model, tests, train, request.profile, names, {"domain": domain, **batching})
            except KeyboardInterrupt:
                raise Interrupted(result) from None
        panel.finish(result)
    findings = panel.findings
    if findings.gaps is not None:
        session.keep(GAPS_KEPT_AS, findings.gaps)
    verdict = None if findings.surprise is None else findings.surprise._verdict
    return Outcome(session.mark_shown(result), findings, verdict)


def _act(asked: CoverLine, session: Session) -> Outcome:
    model = live_model(asked.argument(0)) if asked.arguments else None
    watches = [watch for watch in attached_watches() if model is None or watch.model() is model]
    if asked.form == "--list":
        print("\n".join(map(_summary, watches)) or "No monitor is attached.")
    elif asked.form == "--report":
        watch = _only(watches, session, model)
        coverage = Monitor(watch).coverage
        session.show_result(coverage, watch)
        return Outcome.of_monitor(watch, session.mark_shown(coverage))
    else:
        for watch in watches:
            watch.reset() if asked.form == "--reset" else watch.detach(quietly=True)
        names = printable(", ".join(watch.model_name for watch in watches))
        verb = "Reset the monitor on" if asked.form == "--reset" else "Detached from"
        print(f"{verb} {names}." if watches else "No monitor is attached.")
    return Outcome(None)


def _only(watches: list[Watch], session: Session, model: Model | None) -> Watch:
    if not watches:
        raise Error(f"No monitor is attached{' to that model' if model else ''}. Attach one with %dnn_cover MODEL.")
    if len(watches) > 1 and model is not None:
        watches = [watch for watch in watches if session.has_adopted(watch)] or watches[-1:]
    if len(watches) > 1:
        names = ", ".join(watch.model_name for watch in watches)
        raise Error(f"Monitors are attached to {names}. Name the model: %dnn_cover --report MODEL.")
    return watches[0]


def _summary(watch: Watch) -> str:
    coverage = Monitor(watch).coverage
    figures = [f"{c.name.upper()} {summary.shown_whole(coverage._data, c)}" for c in coverage]
    if (latest := watch.surprise()) is not None and latest.drifted:
        figures.append("the latest inputs drifted")
    return printable(f"{watch.model_name}: {', '.join([plural(coverage.n_inputs, 'input'), *figures])}")


def _run_cell(shell: Any, cell: str, local_ns: dict[str, Any] | None) -> None:
    """As the cell would run alone: magics work, names stay, and a last expression is shown."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, raw_code=cell)
    body = shell.transform_ast(shell.compile.ast_parse(source, name)).body
    last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
    try:
        exec(shell.compile(ast.Module(body, []), name, "exec"), shell.user_global_ns, local_ns)
        value = last and eval(shell.compile(ast.Expression(last.value), name, "eval"), shell.user_global_ns, local_ns)
    except Error as error:
        raise _UserCodeFailed(error) from None
    if value is not None and not compat.ends_in_semicolon(source):
        display(value)


_CLASSES = DxnbMagics, ExploreMagics, ExciteMagics, ScanMagics


def register(shell: Any) -> None:
    shell.register_magics(*_CLASSES)
    Session.of(shell)


def unregister(shell: Any) -> None:
    Session.of(shell).close()
    for cls in _CLASSES:
        for kind, names in cls.magics.items():
            for name in names:
                shell.magics_manager.magics[kind].pop(name, None)
    shell.configurables[:] = [item for item in shell.configurables if not isinstance(item, _CLASSES)]
