"""Show each module's output, and each activation function's, to whoever is watching one call of one model."""

import collections
import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from dxnb.backends.records import Hook
from dxnb.backends.torch import internals, layer_kinds, logits, taps, tree
from dxnb.backends.torch.functions import NAMES, FunctionLayers
from dxnb.backends.torch.layer_call import LayerCall, first_output
from dxnb.core.types import Layer, Model, Tensor


@dataclasses.dataclass
class Findings:
    """What tracing has shown of one model."""

    functions: FunctionLayers = dataclasses.field(default_factory=FunctionLayers)
    # By layer, then by the rank of its output. Only those whose rows are not first, as in an LSTM by default.
    batch_axes: weakref.WeakKeyDictionary[Layer, dict[int, int]] = dataclasses.field(
        default_factory=weakref.WeakKeyDictionary
    )
    precisions: set[str] = dataclasses.field(default_factory=set)  # Its `forward` may have an autocast of its own.
    moves_state: bool = True  # Does even inference change a buffer?


class Pass:
    """One watched call of one model."""

    def __init__(
        self, model: Model, findings: Findings, hook: Hook | None, padding: Tensor | None, *, is_trace: bool = False
    ) -> None:
        self.hook, self._findings, self._padding, self._is_trace = hook, findings, padding, is_trace
        walked = list(tree.descend(model))
        self.modules = [module for _, module, _ in walked]
        # A function that a childless module calls is that module's own work. A model may be all functions.
        self._callers = {id(module): has_children for _, module, has_children in walked}
        self._callers[id(self.modules[0])] |= not layer_kinds.ends_in_nonlinearity(self.modules[0])

    def __contains__(self, module: Layer) -> bool:
        return id(module) in self._callers

    def function_layer(self, caller: Layer, name: str, number: int) -> Layer | None:
        if not (self.hook and self._callers.get(id(caller))):
            return None
        return self._findings.functions.find(caller, name, number, may_add=self._is_trace)

    def call_of(self, layer: Layer, given: Any, result: Any) -> LayerCall:
        axes = None if self._is_trace or not self._findings.batch_axes else self._findings.batch_axes.get(layer)
        axis = axes.get(getattr(first_output(result), "ndim", 0)) if axes else None
        return LayerCall(layer, given, result, axis, self._padding)


class _ThreadState(threading.local):
    """The passes that this thread is running, and the modules that it is inside."""

    def __init__(self) -> None:
        self.passes: list[Pass] = []
        self.entered: list[tuple[Layer, collections.Counter[str]]] = []  # Each with its calls of functions so far.
        self.is_private = False  # No monitor hears of dxnb's own calls, and their hooks may replace outputs.


_thread = _ThreadState()


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    outer = dict(vars(_thread))
    try:
        _thread.passes, _thread.entered, _thread.is_private = [], [], True
        yield
    finally:
        vars(_thread).update(outer)


@contextlib.contextmanager
def watching(passes: list[Pass]) -> Iterator[None]:
    """Inside `unobserved`, or else around one of the user's calls."""
    outer, held = _thread.passes, []
    try:
        _thread.passes = outer + passes
        held = taps.hold([module for one in passes for module in one.modules], around)
        with contextlib.nullcontext() if outer else _Functions(passes):
            yield
    finally:
        _thread.passes = outer
        taps.release(held)


def around(tap: taps.Tap, module: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if torch.compiler.is_compiling():
        return internals.plain_call(module, args, kwargs)
    if tap.listeners and not _thread.is_private:
        return tap.listeners[0].run_call(tap, module, args, kwargs)
    return call_module(tap, module, args, kwargs)


def call_module(tap: taps.Tap, module: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (passes := [one for one in _thread.passes if module in one]):
        return tap.proceed(module, args, kwargs)
    if _thread.is_private and args and isinstance(args[0], torch.Tensor):
        args = (_in_own_dtype(module, args[0]), *args[1:])

    def run() -> Any:
        outer = _thread.entered
        try:
            _thread.entered = [*outer, (module, collections.Counter())]
            if _thread.is_private and torch.is_grad_enabled():
                with _for_backward_pass(module):
                    return tap.proceed(module, args, kwargs)
            return tap.proceed(module, args, kwargs)
        finally:
            _thread.entered = outer

    return _noted(run, [(one, module) for one in passes if one.hook], args[0] if args else first_output(kwargs))


def _noted(run: Callable[[], Any], watchers: list[tuple[Pass, Layer]], given: Any) -> Any:
    if not watchers:
        return run()
    before, n_writes = None, 0
    if isinstance(given, torch.Tensor):
        with internals.unseen_by_modes():
            n_writes = internals.n_writes(given)
            if _thread.is_private and given.requires_grad and layer_kinds.is_rectifier(watchers[0][1]):
                before = given.clone()
    result = run()
    with internals.unseen_by_modes():
        for one, layer in watchers:
            call = one.call_of(layer, given, result)
            call.before = before
            call.n_writes_before = n_writes
            assert one.hook is not None
            one.hook.note(call)
            if _thread.is_private:
                result = call.passed_on()
    return result


def _in_own_dtype(module: Layer, x: Tensor) -> Tensor:
    """A search holds tokens as floats, and a file may hold pixels as whole numbers."""
    with internals.unseen_by_modes():
        if layer_kinds.is_embedding(module):
            return x if x.dtype in (torch.int32, torch.int64) else x.long()
        if x.is_floating_point() or x.is_quantized or not layer_kinds.takes_floats(module):
            return x
        return x.to(next((weight.dtype for weight in module.parameters()), torch.float32))


def _for_backward_pass(module: Layer) -> contextlib.AbstractContextManager[Any]:
    """A quantised layer has none. Nor have cuDNN's recurrent layers in evaluation mode, but PyTorch's own do."""
    if layer_kinds.is_quantized(module):
        manager: contextlib.AbstractContextManager[Any] = torch.no_grad()
        return manager
    return _without_cudnn() if layer_kinds.is_recurrent(module) else contextlib.nullcontext()


@contextlib.contextmanager
def _without_cudnn() -> Iterator[None]:
    was_enabled = torch.backends.cudnn.enabled
    try:
        torch.backends.cudnn.enabled = False
        yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


class _Functions(TorchFunctionMode):
    """Sees each operation of a call. It also keeps PyTorch's transformers off a fused path that skips their modules."""

    def __init__(self, passes: list[Pass]) -> None:
        super().__init__()
        self._first = passes[0]

    def __torch_function__(
        self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        options = kwargs or {}
        if not _thread.passes or _thread.passes[0] is not self._first:  # A pass of dxnb's own runs inside the user's.
            return function(*args, **options)

        def run() -> Any:
            result = function(*args, **options)
            if _thread.is_private:
                logits.follow(function, args, options, result)
            return result

        if not ((name := NAMES.get(function)) and _thread.entered and args):
            return run()
        caller, counts = _thread.entered[-1]
        counts[name] += 1
        layers = [(one, one.function_layer(caller, name, counts[name])) for one in _thread.passes]
        return _noted(run, [(one, layer) for one, layer in layers if layer is not None], args[0])
