"""`dxnb.monitor`: measure the user's own calls of their own model."""

import weakref
from collections.abc import Callable
from types import TracebackType
from typing import Self

from dxnb.core import checks
from dxnb.core.display import Displayable
from dxnb.core.errors import Error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model
from dxnb.coverage import summary
from dxnb.coverage.criteria import Choice
from dxnb.coverage.history import Point
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.request import Request
from dxnb.coverage.result import Coverage
from dxnb.coverage.surprise import verdict
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.scoring import reference_of
from dxnb.coverage.watch import Watch
from dxnb.model.loading import live_model
from dxnb.model.selection import Selection

# A model keeps its watches alive, so one that the user let go of can still be listed and detached.
_watches: weakref.WeakKeyDictionary[Watch, None] = weakref.WeakKeyDictionary()
on_attach: list[Callable[[Watch], None]] = []


class Monitor(Displayable):
    """Coverage of every input that goes through a model, until it is detached. `dxnb.monitor` makes one."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    @property
    def coverage(self) -> Coverage:
        """The result so far. It is a snapshot: later inputs do not change it."""
        self._watch.settle()
        return self._watch.coverage()

    @property
    def surprise(self) -> Surprise | None:
        """Of the latest call: its last 10,000 inputs or, with calls of under 50, the last 200 of those.

        None before the first input, after a call in training mode, and without a profile of the present weights.
        """
        self._watch.settle()
        return self._watch.surprise()

    @property
    def history(self) -> list[Point]:
        """A point for each call, epoch and notebook cell that brought inputs."""
        self._watch.settle()
        return list(self._watch.points)

    @property
    def notes(self) -> list[str]:
        """Whatever a reader should know of the result so far, with the warnings that were given on the way."""
        return self.coverage.notes

    @property
    def attached(self) -> bool:
        return self._watch.attached

    def reset(self) -> None:
        """Forget the coverage and the history. During a `predict`, `evaluate` or `fit`, it waits for the end."""
        self._watch.reset()

    def detach(self) -> None:
        """Leave the model as it was, and keep the result. During a call, it waits for the end."""
        self._watch.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._watch.detach(quietly=error is not None)

    def __repr__(self) -> str:
        coverage = self.coverage
        hint = "" if coverage.n_inputs else f"\nNo inputs yet. {summary.NOTHING_ARRIVED}"
        if latest := self._watch.surprise():
            hint = f"\nThe latest call: {latest._verdict._summary()}. See .surprise."
        return f"Monitor, {'attached' if self.attached else 'detached'}. {coverage!r}{hint}"


def monitor(
    model: Model,
    *,
    profile: Profile | None = None,
    criteria: Choice = None,
    neurons: str | None = None,
    layers: Selection = None,
    training: bool = True,
    rate: float = verdict.RATE,
    on_drift: Callable[[Surprise], object] | None = None,
) -> Monitor:
    """Attach to a model, and measure all that goes through `predict`, `evaluate`, `fit` and direct calls.

    Use it in a `with` block, or call `detach` later. `training=False` leaves out passes in training mode.
    With a profile it also scores surprise, at this `rate` of false alarms, and calls `on_drift(mon.surprise)` at the
    end of each call whose inputs have drifted. The other arguments are those of `dxnb.cover`.
    """
    request = Request(profile, criteria, neurons, layers)
    rate = verdict.checked_rate(rate)
    if on_drift is not None:
        if not callable(on_drift):
            raise Error(f"on_drift={checks.brief(on_drift)} is not a function. Pass one that takes a Surprise.")
        reference_of(profile)
    watch = None
    try:
        with DeferInterrupt():
            training = checks.flag("training", training)
            watch = Watch(live_model(model), request, training=training, rate=rate, on_drift=on_drift)
            _watches[watch] = None
            for hear in on_attach:
                hear(watch)
            made = Monitor(watch)
    except KeyboardInterrupt:
        if watch:  # The user would have nothing to detach it with.
            watch.detach(quietly=True)
        raise
    return made


def attached_watches() -> list[Watch]:
    return [watch for watch in list(_watches) if watch.attached and watch.model() is not None]
