"""Tell a listener of the user's own calls of a PyTorch model, and run its updates after them."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

from dxnb.backends import base
from dxnb.backends.records import Hook, LayerCall, Listener, ModelCall
from dxnb.backends.torch import hooks, internals, signature, state, taps, tree
from dxnb.backends.torch.signature import Arguments
from dxnb.backends.torch.trace import trace_structure
from dxnb.core import nests
from dxnb.core.arguments import argument
from dxnb.core.errors import Error
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model, Nest, Tensor


class Attachment:
    """`backends.base.Attachment` documents each method."""

    indirect_calls = "training"

    def __init__(self, model: Model, listener: Listener, findings: hooks.Findings) -> None:
        if any(isinstance(module, torch.nn.DataParallel) and len(module.device_ids) > 1 for module in model.modules()):
            raise Error(
                f"{argument('model')} is copied to several devices by DataParallel, and a monitor follows one model. "
                "Use DistributedDataParallel with a monitor in each process, or dxnb.cover."
            )
        self._model, self._listener, self._findings = weakref.ref(model), listener, findings
        self._taps: list[taps.Tap] = []
        self._n_running = 0
        self._was_training = False
        self._waiting: list[Callable[[], None]] = []
        self.lock = threading.RLock()

    def start(self) -> None:
        self._taps = taps.hold([self._model()], hooks.around)
        self._taps[0].listeners += (self,)

    def release(self) -> None:
        held, self._taps = self._taps, []
        for tap in held:
            tap.listeners = tuple(other for other in tap.listeners if other is not self)
        taps.release(held)

    @contextlib.contextmanager
    def setting_up(self) -> Iterator[None]:
        with torch.inference_mode(False), torch.no_grad():
            yield

    def updater(self, update: Callable[[Nest, Any], None], *, with_training: bool) -> "Updater":
        return Updater(update, self.lock)

    def is_busy(self) -> bool:
        return self._n_running > 0

    def when_idle(self, action: Callable[[], None]) -> None:
        with DeferInterrupt(), self.lock:
            if self._n_running:
                self._waiting.append(action)
            else:
                action()

    def run_call(self, tap: taps.Tap, model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """One of the user's calls, for all of the model's listeners."""
        call, is_training = Arguments(args, kwargs), bool(tree.unwrapped(model).training)
        inputs = signature.inputs_of(model, call)
        # Checkpointing calls a module again in the backward pass.
        if internals.in_backward_pass() or not _has_rows(inputs) or torch.jit.is_tracing():
            return tap.proceed(model, args, kwargs)
        with contextlib.ExitStack() as exits:
            begun = [(it, exits.enter_context(it._begun(model, call, inputs, is_training))) for it in tap.listeners]
            measuring = [(it, _Aside(hook, model)) for it, hook in begun if hook]
            if not measuring:
                return tap.proceed(model, args, kwargs)
            padding = signature.padding_of(model, call)
            passes = [hooks.Pass(model, it._findings, hook, padding) for it, hook in measuring]
            result = _watched(tap, model, call, passes)
            with DeferInterrupt():
                for attachment, hook in measuring:
                    hook.finish()
                    if is_training:
                        attachment._listener.batch_ended()
            return result

    @contextlib.contextmanager
    def _begun(self, model: Model, call: Arguments, inputs: Nest, is_training: bool) -> Iterator[Hook | None]:
        """A training step gets no point of its own in the history, for which the host would wait for the device."""
        structure = functools.partial(trace_structure, model, call, self._findings)
        with _aside(model):
            if self._was_training and not is_training:
                self._listener.settle()
            hook = self._listener.begin(ModelCall(inputs, is_training, not is_training, structure))
        with self.lock:
            self._was_training = is_training and hook is not None
            self._n_running += 1
        try:
            yield hook
        finally:
            with DeferInterrupt(), self.lock:
                self._n_running -= 1
                while self._waiting and not self._n_running:
                    self._waiting.pop(0)()


def _has_rows(inputs: Nest) -> bool:
    return any(isinstance(part, torch.Tensor) and part.ndim and part.size(0) for part in nests.flatten(inputs))


def _watched(tap: taps.Tap, model: Model, call: Arguments, passes: list[hooks.Pass]) -> Any:
    """Compiled code has no layers to watch, and would round otherwise if it were cut up. So the model runs twice."""
    is_compiled = internals.is_compiler_loaded() and any(map(_is_compiled, model.modules()))
    if not is_compiled:
        with hooks.watching(passes):
            return hooks.call_module(tap, model, *call)
    with (
        state.preserved(model),
        state.random_state_preserved(state.device_of(model)),
        state.casts_uncached(),
        torch.no_grad(),
        internals.uncompiled(),
        hooks.watching(passes),
    ):
        args, kwargs = signature.copied(call)
        inner = tree.unwrapped(model)
        hooks.call_module(vars(inner)[internals.CALL_SLOT], inner, args, kwargs)
    return tap.proceed(model, *call)


def _is_compiled(module: Model) -> bool:
    slot = vars(module).get(internals.CALL_SLOT)
    return internals.compiled_original(module) is not None or bool(getattr(slot, "compiled", slot))


@contextlib.contextmanager
def _aside(model: Model) -> Iterator[None]:
    """Around the monitor's own work, which is no part of the user's autograd graph."""
    with torch.inference_mode(False), torch.no_grad(), base.running_on(base.adapt(model).backend):
        yield


class _Aside:
    """A hook whose updates run apart from the user's `inference_mode` and autograd graph."""

    def __init__(self, hook: Hook, model: Model) -> None:
        self._hook, self._model = hook, model

    def note(self, call: LayerCall) -> None:
        self._hook.note(call)

    def finish(self) -> None:
        with _aside(self._model):
            self._hook.finish()


class Updater:
    """Runs `update(parts, training)` at once, one at a time."""

    def __init__(self, update: Callable[[Nest, Any], None], lock: threading.RLock) -> None:
        self._update, self._lock = update, lock

    def submit(self, parts: Nest, training: bool | Tensor, *, can_wait: bool) -> None:
        with self._lock:
            self._update(parts, training)

    def after_batch(self) -> None:
        pass

    def flush(self) -> None:
        pass
