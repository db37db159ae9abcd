"""The comm to the sidebar. Each message holds the whole state, so that a page reloaded in a long cell catches up."""

import os
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import dxnb
from dxnb.backends.base import adapt
from dxnb.core.errors import Error, summarize_error, warn
from dxnb.coverage import monitor
from dxnb.coverage.watch import Watch
from dxnb.notebook import codec, compat, drift_scene
from dxnb.notebook.findings import Findings
from dxnb.notebook.link import commands, inventory, state
from dxnb.notebook.link.badges import Badges
from dxnb.notebook.link.inventory import Inventory, Named
from dxnb.notebook.pacing import Pace

if TYPE_CHECKING:
    from dxnb.notebook.session import Session

TARGET, PROTOCOL = "dxnb", 1
_SHARE_OF_TIME = 0.02


class Link:
    """The kernel's end of the comm, for one shell."""

    def __init__(self, session: "Session") -> None:
        self._session, self._badges, self._pace = session, Badges(), Pace(_SHARE_OF_TIME)
        self._id = f"dxnb-link-{uuid.uuid4().hex}"
        self._version = dxnb.__version__  # It is read from disk at each asking.
        self._lock = threading.RLock()
        self._listed: dict[str, list[dict[str, Any]]] = {"models": [], "results": []}
        self._summaries: weakref.WeakKeyDictionary[Watch, tuple[object, dict[str, Any]]] = weakref.WeakKeyDictionary()
        self._sent: dict[str, Any] | None = None
        # Under Run All, a browser's own request would wait behind every cell, so the kernel speaks first. Other
        # clients, such as nbconvert, would complain of a comm that they do not know.
        self._open(is_heard="JPY_SESSION_NAME" in os.environ)
        monitor.on_attach.append(self._attached)
        self.take_stock()

    def close(self) -> None:
        monitor.on_attach.remove(self._attached)
        self._set_heard(False)
        self._comm.close()

    def before_cell(self, cell_id: str | None) -> None:
        self._badges.begin(cell_id, monitor.attached_watches())

    def after_cell(self, cell_id: str | None) -> None:
        self._badges.end(cell_id)
        self.take_stock()

    def forget_badges(self, watch: Watch) -> None:
        self._badges.forget(watch)

    def _open(self, *, is_heard: bool) -> None:
        """An unannounced comm is still listed by `comm_info_request`, and a greeting wakes it."""
        self._comm = compat.registered_comm(self._session.shell, target_name=TARGET, comm_id=self._id, primary=is_heard)
        self._comm.on_msg(lambda message: self.obey(message["content"]["data"]))
        self._comm.on_close(lambda _: self._open(is_heard=False))  # As a browser without the extension does.
        self._set_heard(is_heard)

    def _set_heard(self, is_heard: bool) -> None:
        self._is_heard, self._sent = is_heard, None
        for watch in monitor.attached_watches():
            others = [other for other in watch.observers if other != self._hear]
            watch.observers[:] = [*others, self._hear] if is_heard else others

    def _attached(self, watch: Watch) -> None:
        self._badges.expect(watch)
        if self._is_heard:
            watch.observers.append(self._hear)
            self.take_stock()

    def _hear(self, pausing: bool) -> None:
        if self._pace.is_due(pausing=pausing):
            with self._pace.updating():
                self._guarded(self._send_state)

    def _guarded(self, work: Callable[[], None]) -> None:
        """A broken sidebar must not end the user's training run."""
        if self._is_heard:
            try:
                work()
            except Exception as error:
                self._set_heard(False)
                warn(f"The sidebar stopped updating: {summarize_error(error)}. Reload the page. The monitors go on.")

    def _targets(self) -> tuple[Inventory, dict[str, Named]]:
        """By id. A monitored model may have no name in the notebook."""
        stock = Inventory.of(self._session.shell)
        unnamed = [Named("", watch.model()) for watch in monitor.attached_watches()]
        found = {str(id(it.value)): it for it in (*stock.models, *stock.results)}
        return stock, found | {str(id(it.value)): it for it in unnamed if str(id(it.value)) not in found}

    def take_stock(self) -> None:
        self._guarded(self._list)

    def _list(self) -> None:
        """It keeps words only, so that a deleted variable is freed."""
        stock, targets = self._targets()
        results = {str(id(value)): {"expression": name, **inventory.described(value)} for name, value in stock.results}
        self._listed = {
            "models": [
                {"id": key, "expression": name, "name": adapt(value).name}
                for key, (name, value) in targets.items()
                if key not in results
            ],
            "results": [{"id": key, **about} for key, about in results.items()],
        }
        self._send_state()

    def _summary(self, watch: Watch) -> dict[str, Any]:
        if (known := self._summaries.get(watch)) is None or known[0] != watch.revision:
            summary = {"id": str(id(watch)), "model": str(id(watch.model())), **state.of_coverage(watch.coverage())}
            summary["drift"] = drift_scene.brief(Findings.of(watch))
            known = self._summaries[watch] = watch.revision, summary
        return known[1]

    def _send_state(self) -> None:
        # Outside the link's lock, since a monitor may hold its own while it calls here.
        monitors = [self._summary(watch) for watch in monitor.attached_watches()]
        with self._lock:
            now = {"type": "state", **self._listed, "monitors": monitors, "badges": self._badges.shown()}
            if now != self._sent:
                self._sent = now
                self._send(now)

    def _send(self, message: dict[str, Any]) -> None:
        data, buffers = codec.split({"protocol": PROTOCOL, "version": self._version, **message})
        self._comm.send(data, buffers=buffers)

    def obey(self, order: dict[str, Any]) -> None:
        if order.get("protocol") != PROTOCOL:
            self._send({"type": "refusal"})
            return
        self._set_heard(True)
        answer = None if order.get("command") == "hello" else self._answer(order)
        self.take_stock()
        if answer:
            self._send({"type": "answer", "ticket": order.get("ticket"), **answer})
            self._session.catch_up()

    def _answer(self, order: dict[str, Any]) -> dict[str, Any]:
        """An exception in a comm's callback would vanish, and so would a warning."""
        try:
            stock, targets = self._targets()
            if (target := targets.get(str(order.get("id")))) is None:
                raise Error("That is no longer in the kernel.")
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", dxnb.Warning)
                text, code, data_sets = commands.carry_out(self._session, order, target, stock)
        except commands.FileExists as error:
            return {"outcome": "exists", "text": str(error), "code": ""}
        except Exception as error:
            text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {summarize_error(error)}."
            return {"outcome": "failed", "text": text, "code": ""}
        warned = [str(it.message) for it in caught if issubclass(it.category, dxnb.Warning)]
        answer = {"outcome": "done", "text": " ".join([text, *warned]), "code": code}
        return answer if data_sets is None else {**answer, "dataSets": data_sets}
