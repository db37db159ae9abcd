"""What the sidebar's buttons do. Each gives a sentence, and the code of a cell that does the same."""

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

from dxnb.backends.base import adapt
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.text import plural, printable
from dxnb.coverage.monitor import Monitor, attached_watches, monitor
from dxnb.coverage.watch import Watch
from dxnb.generate.explore import Search
from dxnb.model import fingerprints
from dxnb.notebook.link import data_sets
from dxnb.notebook.link.inventory import Inventory, Named

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

_KEPT_AS = "dxnb_coverage"


class Done(NamedTuple):
    """What a command did, in words and as code."""

    text: str
    code: str
    data_sets: dict[str, Any] | None = None  # What a scan could be started on.


class FileExists(Error):
    """The browser asks before it is replaced."""


def carry_out(session: "Session", order: dict[str, Any], target: Named, inventory: Inventory) -> Done:
    command = checks.choice("command", order.get("command"), ["attach", "detach", "reset", "save", "scan"])
    if command == "scan":
        return _offer_scan(session, target)
    if command == "attach":
        return _attach(session, target, inventory)
    name, value = target
    if any(value is result for _, result in inventory.results):
        is_search = isinstance(value, Search)
        checks.choice("command", command, ["save"])
        text = _save(value.suite if is_search else value, order)
        return Done(text, f"{name}{'.suite' if is_search else ''}.save({order['path']!r})")
    attached = [watch for watch in attached_watches() if watch.model() is value]
    watches = [watch for watch in attached if order.get("monitor") in (None, str(id(watch)))]
    if not watches:
        raise Error(f"No monitor is attached to {name or adapt(value).name} any more.")
    reported = next((watch for watch in attached if session.has_adopted(watch)), attached[-1])  # By --report.
    if command == "detach":
        return _detach(session, target, watches, reported)
    if command == "reset":
        for watch in watches:
            watch.reset()
        text = f"Reset {plural(len(watches), 'monitor')} on {adapt(value).name}."
        return Done(text, f"%dnn_cover --reset {name}" if name and watches == attached else "")
    watch, kept_as = reported if reported in watches else watches[0], _free_name(session.shell.user_ns)
    code = f"{kept_as} = %dnn_cover --report {name}\n{kept_as}.save({order.get('path')!r})"
    return Done(_save(Monitor(watch).coverage, order), code if name and watch is reported else "")


def _detach(session: "Session", target: Named, watches: list[Watch], reported: Watch) -> Done:
    lines, kept = [], []
    for watch in watches:
        if (coverage := Monitor(watch).coverage).n_inputs:
            kept.append(_free_name(session.shell.user_ns))
            session.keep(kept[-1], coverage)
            lines += [f"{kept[-1]} = %dnn_cover --report {target.expression}"] if watch is reported else []
        watch.detach(quietly=True)
    text = f"Detached from {adapt(target.value).name}."
    text += f" Its coverage is kept as {' and '.join(kept)}." if kept else ""
    return Done(text, "\n".join([*lines, f"%dnn_cover --detach {target.expression}"]) if target.expression else "")


def _attach(session: "Session", target: Named, inventory: Inventory) -> Done:
    """With the latest profile in the notebook that was made from these very weights."""
    name, model = target
    if not any(model is other for _, other in inventory.models):
        raise Error(f"{name} is no model.")
    weights = fingerprints.weights(model) if inventory.profiles and adapt(model).is_built() else None
    profile = next((it for it in reversed(inventory.profiles) if it.value._weights == weights), None)
    watch = monitor(model, profile=profile and profile.value)._watch
    replaced = session.adopt(watch, name)
    session.sample_inputs(watch)
    if profile:
        return Done(
            " ".join([f"Attached to {adapt(model).name}, with the profile in {profile.expression}.", *replaced]),
            f"%dnn_cover {name} --profile {profile.expression}",
        )
    more = f"For KMNC, NBC and SNAC too, run %dnn_cover {name} --train x_train, which starts again from 0."
    return Done(" ".join([f"Attached to {adapt(model).name}.", *replaced, more]), f"%dnn_cover {name}")


def _offer_scan(session: "Session", target: Named) -> Done:
    """The browser asks which data, and runs the magic in a cell, where its cards can be shown."""
    if not target.expression:
        raise Error("No variable holds this model. Give it a name, or run %dnn_scan MODEL INPUTS LABELS yourself.")
    offered = data_sets.offered(session.shell, target.expression)
    if not offered["candidates"]:
        raise Error("No variable holds inputs to scan it on. Load the tests as an array, a DataFrame or a dataset.")
    return Done("", "", {**offered, "keptAs": _free_name(session.shell.user_ns, "report")})


def _save(result: Any, order: dict[str, Any]) -> str:
    path = checks.path("path", order.get("path"))
    if path.exists() and not order.get("replace"):
        raise FileExists(f"{order['path']} exists already.")
    result.save(path)
    return f"Saved {printable(str(path.absolute()))}."


def _free_name(namespace: dict[str, Any], stem: str = _KEPT_AS) -> str:
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in namespace)
