"""All that is public, as text. tests/data/public.txt may gain lines and options, and never lose or change one."""

import argparse
import dataclasses
import inspect
import re
import typing
from pathlib import Path

import dxnb
from dxnb import registry
from dxnb.cli.command import parser
from dxnb.coverage import criteria
from dxnb.generate import constraints
from dxnb.notebook import cover_line, magics
from dxnb.notebook.inspector.magic import _GRAMMAR
from dxnb.notebook.link.channel import PROTOCOL
from dxnb.notebook.scan import magic as scan_magic
from dxnb.notebook.stepper.magic import GRAMMARS
from dxnb.notebook.walkthroughs import actions
from dxnb.store.archive import FORMAT_VERSION
from tests.networks import mlp
from tests.saved import FIXTURES

ROOT = Path(__file__).parents[1]
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in (dxnb, dxnb.zoo) for name in module.__all__}
del PUBLIC["dxnb.zoo"]
# Users get these from functions, so their constructors are no part of the surface.
RESULTS = {
    "Data",
    "Defect",
    "Inputs",
    "Monitor",
    "Problem",
    *(cls.__name__ for cls in typing.get_args(registry.Result)),
}


def signature(function):
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    return str(inspect.Signature([it.replace(annotation=it.empty) for it in parameters]))


def members(thing):
    kind = thing if isinstance(thing, type) else type(thing)
    names = {
        *dir(thing),
        *(field.name for field in (dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ())),
    }
    return " ".join(
        name + (signature(getattr(kind, name)) if inspect.isfunction(getattr(kind, name, None)) else "")
        for name in sorted(names - {*dir(KeyboardInterrupt), *dir(tuple)} | names & {"index"})
        if not name.startswith("_")
    )


def surface():
    made = {type(result): result for result in map(dxnb.load, FIXTURES)}
    made |= {dxnb.Interrupted: dxnb.Interrupted(None), dxnb.Walkthrough: dxnb.Walkthrough([dxnb.Step("", "")])}
    for name, thing in sorted(PUBLIC.items()):
        if not isinstance(thing, type):
            yield name + signature(thing)
        else:
            is_made_by_users = thing.__name__ not in RESULTS and not issubclass(thing, BaseException)
            yield f"{name}{signature(thing) if is_made_by_users else ''}: {members(made.get(thing, thing))}".strip()
    with dxnb.monitor(model := mlp()) as monitor:
        model(dxnb.load(FIXTURES[0].with_name("format1-profile.dxnb")).high["a"][[0] * 4][None])
    yield f"a point of a history: {members(monitor.history[0])}"
    yield f"a layer's coverage: {members(monitor.coverage.layers['out'])}"
    for form, (options, _) in cover_line._FORMS.items():
        yield f"%dnn_cover, {form}: {' '.join(options)}"
    for grammar in (*GRAMMARS.values(), _GRAMMAR, scan_magic._GRAMMAR):
        extras = "".join(f" --{name}" for name in grammar.extras)
        yield f"{grammar.magic} {grammar.usage}: the options of {grammar.function.__name__}{extras}"
    yield f"%config DxnbMagics: {' '.join(sorted(magics.DxnbMagics.class_traits(config=True)))}"
    yield from (f"actions of the {view}: {' '.join(names)}" for view, names in actions.NAMES.items())
    (commands,) = (action for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        yield f"dxnb {name} {' '.join('/'.join(it.option_strings) or it.metavar for it in command._actions[1:])}"
    yield f"comm protocol {PROTOCOL}, file format {FORMAT_VERSION}"


def test_the_public_names_and_signatures_are_the_pinned_ones():
    assert list(surface()) == (ROOT / "tests/data/public.txt").read_text("utf-8").splitlines()


def test_each_is_in_the_reference_with_a_docstring():
    assert sorted(re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)) == sorted(PUBLIC)
    assert [name for name, thing in PUBLIC.items() if not vars(thing).get("__doc__", thing.__doc__)] == []


def test_options_are_keyword_only():
    data = {
        "model",
        "models",
        "x",
        "y",
        "x_test",
        "y_test",
        "old",
        "new",
        "x_train",
        "y_train",
        "suite",
        "neuron",
        "perturbed",
        "chosen",
        "order",
        "fails",
    }
    for name, function in PUBLIC.items():
        if inspect.isfunction(function):
            positional = {
                it.name for it in inspect.signature(function).parameters.values() if it.kind != it.KEYWORD_ONLY
            }
            assert positional <= data | {"path", "source", "name", "kind"}, name


def test_every_criterion_and_constraint_is_public():
    """Messages and "Copy as code" write them as `dxnb.Name`."""
    assert {cls.__name__ for cls in (*criteria.BY_NAME.values(), *constraints.BUILT_IN)} <= set(dxnb.__all__)
