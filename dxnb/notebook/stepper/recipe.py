"""The code that reproduces what the stepper shows."""

from collections.abc import Mapping, Sequence, ValuesView
from typing import Any

from dxnb.excitable.sense import SenseSearch
from dxnb.generate import constraints, summary
from dxnb.generate.constraints.own import Own
from dxnb.generate.explore import Search
from dxnb.generate.step_settings import StepSettings
from dxnb.notebook.calls import Call, as_operand

_CHANGEABLE = ("constraint", "step_size", "lambda1", "lambda2")


def code(call: Call, search: Search) -> str:
    timeline, senses = search._run.timeline, isinstance(search, SenseSearch)
    settings = _settings(call, timeline.first_step_settings)
    held = settings["hold"]
    defaults = {"constraint": "None", "step_size": "None"}
    defaults |= {} if {"objective", "guided"} & set(call.options) else {"lambda2": "0.0"}
    defaults |= {} if senses and "method" in call.options else {"lambda1": "1.0"}
    options = {name: source for name, source in call.options.items() if name not in _CHANGEABLE}
    options |= {name: source for name, source in settings.items() if name != "hold" and source != defaults.get(name)}
    if senses and isinstance(ball := timeline.first_step_settings.step_rule.constraint, constraints.Ball):
        del options["constraint"]
        options["eps"] = repr(ball.eps)
    listed = [*call.arguments, *(f"{name}={source}" for name, source in options.items()), "batch_size=1"]
    arguments = "".join(f"    {source},\n" for source in listed)
    if not timeline.changes and held == "{}":
        return f"import dxnb\n\nsuite = dxnb.{'sense' if senses else 'explore'}(\n{arguments})"
    lines, position = [f"import dxnb\n\nsearch = dxnb.{type(search).__name__}(\n{arguments})"], 0
    lines += [] if held == "{}" else [f"search.change(hold={held})"]
    for at, step_settings in timeline.changes.items():
        now = _settings(call, step_settings)
        if now["constraint"] != settings["constraint"]:
            settings["hold"] = "{}"  # A new constraint begins with nothing held.
        changed = ", ".join(f"{name}={source}" for name, source in now.items() if source != settings[name])
        lines += [f"search.step({at - position})", f"search.change({changed})"]
        settings, position = now, at
    return "\n".join([*lines, "suite = search.run()"])


def of_finding(call: Call, search: Search, seed: int) -> str:
    return f"{code(call, search)}\nfinding = suite[suite.seed_index == {seed}]"


def of_each_model(call: Call, names: Sequence[str], models: Any, options: Mapping[str, Any]) -> tuple[Call, ...]:
    """`models` and `options` are the call's values."""

    def member(source: str, whole: Any, at: int) -> str:
        if isinstance(whole, Mapping):
            keys = [key for key in whole if str(key) == names[at]]
            return f"{as_operand(source)}[{keys[0]!r}]" if keys else "None"
        if isinstance(whole, ValuesView):
            return f"list({source})[{at}]"
        return f"{as_operand(source)}[{at}]" if isinstance(whole, list | tuple) else source

    return tuple(
        Call(
            [member(call.arguments[0], models, at)],
            {name: member(call.options[name], options[name], at) for name in {"preprocess"} & set(options)},
        )
        for at in range(len(names))
    )


def _settings(call: Call, step_settings: StepSettings) -> dict[str, str]:
    values = {name: repr(getattr(step_settings, name)) for name in _CHANGEABLE[1:]}
    constraint = step_settings.step_rule.constraint
    return {"constraint": _constraint(call, constraint), **values, "hold": repr(dict(getattr(constraint, "held", {})))}


def _constraint(call: Call, constraint: constraints.Constraint) -> str:
    if isinstance(constraint, Own):
        return call.options.get("constraint", "your_constraint")
    saved = constraint._to_json()
    if saved and saved.get("own") and "constraint" in call.options:
        return call.options["constraint"]  # Only the line knows how the user's own functions are spelled.
    return f"dxnb.{summary.constraint_call(saved, repr)}" if saved else "None"
