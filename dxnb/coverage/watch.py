"""The working side of a monitor: it hears of a model's calls and keeps the history."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, Literal

from dxnb.backends.base import adapt
from dxnb.backends.records import Hook, ModelCall, Structure
from dxnb.core.errors import Error, warn
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model
from dxnb.coverage import history, summary
from dxnb.coverage.data import CoverageData
from dxnb.coverage.history import Point
from dxnb.coverage.recorder import Recorder, Skipped
from dxnb.coverage.request import Request
from dxnb.coverage.result import Coverage
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.stream import Stream
from dxnb.coverage.surprise.verdict import RATE
from dxnb.data import batches
from dxnb.model import selection
from dxnb.model.forward import structure_of
from dxnb.model.layout import Layout, neuron_groups

_MOST_WARNINGS = 20


class Watch:
    """The listener behind a `Monitor`. The model keeps it alive."""

    def __init__(
        self,
        model: Model,
        request: Request,
        *,
        training: bool,
        rate: float = RATE,
        on_drift: Callable[[Surprise], object] | None = None,
    ) -> None:
        self.model = weakref.ref(model)
        self.model_name: str = adapt(model).name
        self.attached = False
        self.is_complete = True
        self.points: list[Point] = []
        # Told of every batch, and whether a pause is likely to follow. They choose when to look.
        self.observers: list[Callable[[bool], None]] = []
        self.input_observers: list[Callable[[Any], None]] = []  # Given the `x` of each call that was measured.
        self.revision = self.n_resets = 0  # The first counts all that may have changed the coverage.
        self._request = request
        self._with_training = training
        self._rate, self._on_drift = rate, on_drift
        self._stream: Stream | None = None
        self._why_unscored: str | None = None
        self._recorder: Recorder | None = None
        self._final: CoverageData | None = None
        self._latest: dict[str, Point] = {}  # Of each kind.
        self._has_warned_of_range = self._has_seen_inputs = False
        self._warnings: dict[str, None] = {}  # In order, each once, for the result's notes.
        self._calls: dict[int, tuple[Any, int]] = {}  # By thread: the call's `x`, and the inputs seen before it.

        request.check_architecture(model)
        self._attachment = adapt(model).attach(self)
        self._lock = self._attachment.lock  # Reading may clear the buffer, which writes.
        self._attachment.start()
        self.attached = True
        try:
            self._bind_early(model)
        except BaseException:
            self._release()
            raise

    def _bind_early(self, model: Model) -> None:
        """Where the model declares its inputs, its neurons are known before the first call."""
        structure: Structure | None
        try:
            neuron_groups(structure := structure_of(model, None), self._request.neurons)
        except Error:
            structure = None  # It needs real inputs, or their real size.
        if structure:
            self._bind(model, structure)
        elif adapt(model).is_built() and not adapt(model).backend.is_eager:  # Only a call shows an F.relu.
            selection.select(model, self._request.layers, adapt(model).leaves())

    def _bind(self, model: Model, structure: Structure) -> Recorder:
        with self._attachment.setting_up():
            recorder = Recorder(
                model, structure, self._request, self._attachment, with_training=self._with_training, rate=self._rate
            )
            self._stream, self._why_unscored = Stream(recorder.ring) if recorder.ring else None, recorder.why_no_ring
        if self._on_drift and self._why_unscored:
            raise Error(f"on_drift= needs surprise. {self._why_unscored}")
        self._request.warn_of_other_weights(recorder.weights.fingerprint)
        self._recorder = recorder
        return recorder

    def _bind_late(self, model: Model, structure: Structure) -> Recorder:
        try:
            return self._bind(model, structure)
        except Error as error:
            self.detach(quietly=True)  # Or every later call of the model would fail too.
            raise Error(f"{error} The monitor has detached itself.") from None

    # What the model tells us.

    def begin(self, call: ModelCall) -> Hook | None:
        model: Model = self.model()
        if call.training is True and not self._with_training:
            return None
        with DeferInterrupt(), self._lock:
            if not (recorder := self._recorder):
                try:
                    structure = call.structure()
                except Error as error:  # Most likely the call itself is about to fail, and the next may be right.
                    return Skipped(error, self._warn)
                recorder = self._bind_late(model, structure)
        if call.is_direct:
            self._follow_weights_until_first_input()
        return recorder.watch(model, call, functools.partial(self._direct_call_ended, call.inputs), self._warn)

    def _direct_call_ended(self, inputs: Any) -> None:
        self._tell_of_inputs(inputs)
        self.mark("call", "call", inputs)
        self._tell_of_drift()

    def call_began(self, x: Any) -> None:
        self._follow_weights_until_first_input()
        with self._lock:
            if self._recorder:
                self._recorder.accumulator.expect_new_batch_size()
            self._calls[threading.get_ident()] = x, self._n_at_last_point
        if batches.n_inputs_of(self.model()) == 1:
            self._keep(self._request.warn_of_other_columns(batches.columns_of(x)))

    def batch_ended(self) -> None:
        with self._lock:
            if self._recorder:
                self._recorder.after_batch()
        self._notify(pausing=False)

    def epoch_ended(self, epoch: int) -> None:
        self.mark("epoch", f"epoch {epoch}")

    def call_ended(self, method: str, *, failed: bool) -> None:
        x, n_before = self._calls.pop(threading.get_ident())
        self.mark("call", method, None if method == "fit" else x)
        left_out = method in ("fit", "train_on_batch") and not self._with_training
        if n_before != self._n_at_last_point and not left_out:
            self._tell_of_inputs(x)
        elif not (failed or left_out):
            self._warn(
                f"{method}() gave the monitor no inputs. {summary.NOTHING_ARRIVED} Monitor the part that is called."
            )
        if not failed:
            self._tell_of_drift()

    def _tell_of_drift(self) -> None:
        """The callback may itself call the model, and does not hear of those calls."""
        with self._lock:
            callback, stream = self._on_drift, self._stream
            if not (callback and stream and (drifted := stream.drift_to_tell())):
                return
            self._on_drift = None
        try:
            callback(drifted)
        finally:
            with self._lock:
                stream.pass_over_latest()
                self._on_drift = callback

    def _tell_of_inputs(self, x: Any) -> None:
        for observer in list(self.input_observers):
            observer(x)

    def _warn(self, message: str) -> None:
        self._keep([message])
        warn(message)

    def _keep(self, warnings: list[str]) -> None:
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.update(dict.fromkeys(warnings))

    @property
    def _n_at_last_point(self) -> int:
        return self.points[-1].n_inputs if self.points else 0

    # What the user asks.

    def mark(self, kind: Literal["call", "epoch", "cell"], label: str, x: Any = None) -> None:
        """Add a point, if inputs have arrived since the last one of this kind. `x` may hold them, in their order."""
        with self._lock:
            if not (recorder := self._recorder):
                return
            counts = recorder.accumulator.sample()
            n_inputs, previous = recorder.accumulator.n_inputs, self._latest.get(kind)
            if n_inputs == (previous.n_inputs if previous else 0):
                return
            n_training, profile, weights = recorder.n_training, self._request.profile, recorder.weights
            weights.notice(n_inputs)
            training = n_training > (previous._n_training if previous else 0)
            changed = weights.fingerprint != profile._weights if profile else weights.are_mixed
            is_valid = not (training or changed)
            verdict = self._stream.mark(kind, self.model(), x, is_valid=is_valid) if self._stream else None
            self._latest[kind] = point = Point(
                kind,
                label,
                n_inputs,
                training=training,
                weights_changed=changed,
                _counts=counts,
                _n_neurons=recorder.accumulator.collector.layout.size,
                _n_training=n_training,
                surprise=verdict,
            )
            self.points.append(point)
            if len(self.points) % history.LONGEST == 0:
                self.points = history.shortened(self.points)
            self._has_seen_inputs = True
            if profile and not self._has_warned_of_range:
                self._keep(far := self._request.warn_of_far_inputs(recorder.input_ranges()))
                self._has_warned_of_range = bool(far)
        self._notify(pausing=label in ("predict", "evaluate", "fit"))

    def settle(self) -> None:
        """Give a point to inputs that came through the user's own tf.function, or their PyTorch training steps."""
        if not self._attachment.is_busy():
            self.mark("call", self._attachment.indirect_calls)
            if self.attached:
                self._tell_of_drift()

    def surprise(self) -> Surprise | None:
        """Of the latest inputs. It is the same object until another call ends."""
        with self._lock:
            return self._stream.latest() if self._stream else None

    def why_no_surprise(self) -> str | None:
        """None while the latest call was scored, and before the first."""
        latest = self._latest.get("call")
        if self._why_unscored or not latest or latest.surprise:
            return self._why_unscored
        if latest.weights_changed:
            return "The weights are not those of the profile, so surprise is not scored. Profile the model again."
        return "Passes in training mode are not scored for surprise."

    def coverage(self) -> Coverage:
        return Coverage(self._measured().with_warnings(list(self._warnings)))

    def _measured(self) -> CoverageData:
        with self._lock:
            if self._final:
                return self._final
            if recorder := self._recorder:
                recorder.accumulator.sample()
                recorder.weights.notice(recorder.accumulator.n_inputs)
                weights = recorder.weights.fingerprint
                return recorder.accumulator.result(weights, complete=self.is_complete, n_training=recorder.n_training)
        request = self._request
        if request.profile and request.layers is None:
            return CoverageData.empty(request.profile._layout, request.criteria, request.profile)
        return CoverageData.empty(Layout(self.model_name, request.neurons, "", ()), request.criteria, None)

    def reset(self) -> None:
        def now() -> None:
            with self._lock:
                self.points, self._latest, self._has_warned_of_range = [], {}, False
                self._warnings.clear()
                self.n_resets += 1
                if self._final:
                    final = self._final
                    self._final = CoverageData.empty(final.layout, final.hits, final.profile)
                if self._recorder:
                    self._recorder.reset()
                    self._follow_weights_until_first_input()
                if self._stream:
                    self._stream.reset()
            self._notify(pausing=True)

        self._attachment.when_idle(now)

    def detach(self, *, quietly: bool = False) -> None:
        def now() -> None:
            with self._lock:
                if not self.attached:
                    return
                self._release()  # First, so that nothing below can leave the model tapped.
                try:
                    self.settle()
                finally:
                    self._final, self._recorder = self._measured(), None
                    if self._stream:
                        self._stream.release()
            self._notify(pausing=True)
            if not quietly:
                self._tell_of_drift()
            if not (quietly or self._has_seen_inputs):
                warn(f"No inputs reached the monitor on model {self.model_name!r}. {summary.NOTHING_ARRIVED}")

        self._attachment.when_idle(now)

    def _release(self) -> None:
        self.attached = False
        self._attachment.release()

    def _notify(self, *, pausing: bool) -> None:
        self.revision += 1
        for observer in list(self.observers):
            observer(pausing)

    def _follow_weights_until_first_input(self) -> None:
        with self._lock:
            if (recorder := self._recorder) and not recorder.accumulator.n_inputs:
                recorder.accumulator.sample()
                if (model := self.model()) is not None and not recorder.accumulator.n_inputs:
                    recorder.weights.start_from(model)
