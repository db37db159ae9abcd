"""What the sidebar's buttons do. Each gives a sentence, and the code of a cell that does the same."""

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

from dxnb import checks
from dxnb.coverage import report
from dxnb.coverage.monitoring import Monitor, attached_watches, monitor
from dxnb.errors import Error
from dxnb.generate.exploring import Search
from dxnb.model import fingerprints
from dxnb.notebook.link.inventory import Inventory, Named

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

_KEPT_AS = "dxnb_coverage"


class Done(NamedTuple):
    text: str
    code: str


class FileExists(Error):
    """The browser asks before it is replaced."""


def carry_out(session: "Session", order: dict[str, Any], target: Named, inventory: Inventory) -> Done:
    command = checks.choice("command", order.get("command"), ["attach", "detach", "reset", "save"])
    if command == "attach":
        return _attach(session, target, inventory)
    name, value = target
    if any(value is result for _, result in inventory.results):
        is_search = isinstance(value, Search)
        checks.choice("command", command, ["save"])
        text = _save(value.suite if is_search else value, order)
        return Done(text, f"{name}{'.suite' * is_search}.save({order['path']!r})")
    monitors = [Monitor(watch) for watch in attached_watches() if watch.model() is value]
    if not monitors:
        raise Error(f"No monitor is attached to {name or value.name} any more.")
    latest = next((it for it in monitors if session.has_adopted(it._watch)), monitors[-1])
    kept_as = _free_name(session.shell.user_ns)
    lines, text = [], f"Reset the monitor on {value.name}."
    if command == "save":
        text = _save(latest.coverage, order)
        lines += [f"{kept_as} = %dnn_cover --report {name}", f"{kept_as}.save({order['path']!r})"]
    elif command == "detach":
        text = f"Detached from {value.name}."
        if (coverage := latest.coverage).n_inputs:
            session.keep(kept_as, coverage)
            lines, text = [f"{kept_as} = %dnn_cover --report {name}"], f"{text} Its coverage is kept as {kept_as}."
    if command != "save":
        for one in monitors:
            one.reset() if command == "reset" else one._watch.detach(quietly=True)
        lines.append(f"%dnn_cover --{command} {name}")
    return Done(text, "\n".join(lines) if name else "")


def _attach(session: "Session", target: Named, inventory: Inventory) -> Done:
    """With the latest profile in the notebook that was made from these very weights."""
    name, model = target
    if not any(model is other for _, other in inventory.models):
        raise Error(f"{name} is no model.")
    weights = fingerprints.weights(model) if inventory.profiles and model.built else None
    profile = next((it for it in reversed(inventory.profiles) if it.value._weights == weights), None)
    session.adopt(monitor(model, profile=profile and profile.value)._watch, name)
    if profile:
        return Done(
            f"Attached to {model.name}, with the profile in {profile.expression}.",
            f"%dnn_cover {name} --profile {profile.expression}",
        )
    more = f"For KMNC, NBC and SNAC too, run %dnn_cover {name} --train x_train."
    return Done(f"Attached to {model.name}. {more}", f"%dnn_cover {name}")


def _save(result: Any, order: dict[str, Any]) -> str:
    path = checks.path("path", order.get("path"))
    if path.exists() and not order.get("replace"):
        raise FileExists(f"{order['path']} exists already.")
    result.save(path)
    return f"Saved {report.printable(str(path.absolute()))}."


def _free_name(namespace: dict[str, Any]) -> str:
    names = itertools.chain([_KEPT_AS], (f"{_KEPT_AS}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in namespace)
