"""Put a function around a module's calls, where neither a copy nor a saved file of the module has it.

A forward hook would be copied and pickled with its module, and would not hear of an interrupt.
"""

import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from dxnb.backends.torch import internals
from dxnb.core.types import Layer

Around = Callable[["Tap", Layer, tuple[Any, ...], dict[str, Any]], Any]
_lock = threading.RLock()


class Tap:
    """Stands in one module's call slot for as long as anyone holds it."""

    def __init__(self, module: Layer, around: Around) -> None:
        self._module, self._around = weakref.ref(module), around
        self.compiled: Any = vars(module).get(internals.CALL_SLOT)  # From the user's own `module.compile()`.
        self.n_holders = 0
        self.listeners: tuple[Any, ...] = ()  # Kept here, so that a deleted model takes them along.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._around(self, self._module(), args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Most modules leave the slot out of their state. A copy of any other gets None."""
        return type(None), ()

    def proceed(self, module: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The call as it would run without the tap."""
        return self.compiled(*args, **kwargs) if self.compiled else internals.plain_call(module, args, kwargs)


def hold(modules: Iterable[Layer], around: Around) -> list[Tap]:
    taps = []
    with _lock:
        for module in modules:
            if not isinstance(tap := vars(module).get(internals.CALL_SLOT), Tap) or tap._module() is not module:
                tap = module.__dict__[internals.CALL_SLOT] = Tap(module, around)
            tap.n_holders += 1
            taps.append(tap)
    return taps


def release(taps: Iterable[Tap]) -> None:
    with _lock:
        for tap in taps:
            tap.n_holders -= 1
            module = tap._module()
            if not tap.n_holders and module is not None and vars(module).get(internals.CALL_SLOT) is tap:
                del module.__dict__[internals.CALL_SLOT]
                if tap.compiled:
                    module.__dict__[internals.CALL_SLOT] = tap.compiled
