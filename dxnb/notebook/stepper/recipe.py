"""The code that reproduces what the stepper shows."""

import dataclasses
from typing import Any

from dxnb.generate import constraints, report
from dxnb.generate.constraints.own import Own
from dxnb.generate.tactics import Tactics
from dxnb.generate.timeline import Timeline

_CHANGEABLE = ("constraint", "step_size", "lambda1", "lambda2")


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The source of the magic's arguments."""

    arguments: list[str]
    options: dict[str, str]

    def code(self, timeline: Timeline) -> str:
        settings = self._settings(timeline.first_tactics)
        defaults = {"constraint": "None", "step_size": "None", "lambda1": "1.0"}
        defaults |= {} if "objective" in self.options else {"lambda2": "0.0"}
        options = {name: source for name, source in self.options.items() if name not in _CHANGEABLE}
        options |= {name: source for name, source in settings.items() if source != defaults.get(name)}
        listed = [*self.arguments, *(f"{name}={source}" for name, source in options.items()), "batch_size=1"]
        call = "".join(f"    {source},\n" for source in listed)
        if not timeline.changes:
            return f"import dxnb\n\nsuite = dxnb.explore(\n{call})"
        lines, position = [f"import dxnb\n\nsearch = dxnb.Search(\n{call})"], 0
        for at, tactics in timeline.changes.items():
            now = self._settings(tactics)
            changed = ", ".join(f"{name}={source}" for name, source in now.items() if source != settings[name])
            lines += [f"search.step({at - position})", f"search.change({changed})"]
            settings, position = now, at
        return "\n".join([*lines, "suite = search.run()"])

    def _settings(self, tactics: Tactics) -> dict[str, str]:
        values: dict[str, Any] = {name: repr(getattr(tactics, name)) for name in _CHANGEABLE[1:]}
        return {"constraint": self._constraint(tactics.mover.constraint), **values}

    def _constraint(self, constraint: constraints.Constraint) -> str:
        if isinstance(constraint, Own):
            return self.options.get("constraint", "your_constraint")
        saved = constraint._to_json()
        return f"dxnb.{report.constraint_call(saved, repr)}" if saved else "None"
