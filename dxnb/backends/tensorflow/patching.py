"""Wrap methods on single objects, and take the wrappers off again without a trace."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

Method: TypeAlias = Callable[..., Any]
Around: TypeAlias = Callable[..., Any]  # (owner, original method, args, kwargs) -> result

_lock = threading.RLock()
_ABSENT = object()


class _Patch:
    """One wrapper, shared by everyone who asked for it."""

    def __init__(self, owner: Any, name: str, around: Around) -> None:
        self.users = 0
        self.shadowed = vars(owner).get(name, _ABSENT)
        original = getattr(owner, name)

        @functools.wraps(original, updated=())
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return around(owner, original, args, kwargs)

        wrapper.dxnb_patch = self  # type: ignore[attr-defined]
        # Through __dict__, since Keras would track whatever passes through __setattr__.
        vars(owner)[name] = self.wrapper = wrapper


class Patches:
    """The wrappers that one user holds. It does not keep their owners alive."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, str], tuple[weakref.ref[Any], weakref.ref[_Patch]]] = {}

    def wrap(self, owner: Any, name: str, around: Around) -> None:
        with _lock:
            held = self._held.get((id(owner), name))
            if held is None or held[0]() is not owner:
                patch = _find(vars(owner).get(name)) or _Patch(owner, name, around)
                patch.users += 1
                self._held[id(owner), name] = weakref.ref(owner), weakref.ref(patch)

    def release(self) -> None:
        with _lock:
            while self._held:
                (_, name), references = self._held.popitem()
                owner, patch = references[0](), references[1]()
                if owner is None or patch is None:
                    continue
                patch.users -= 1
                # A wrapper that someone else has wrapped since must stay. With no user it does nothing.
                if patch.users == 0 and vars(owner).get(name) is patch.wrapper:
                    del vars(owner)[name]
                    if patch.shadowed is not _ABSENT:
                        vars(owner)[name] = patch.shadowed


def _find(method: Any) -> _Patch | None:
    patch: _Patch | None = getattr(method, "dxnb_patch", None)
    return patch
