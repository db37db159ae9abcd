"""Keep what was traced for a model, for as long as a new trace would come out the same."""

import collections
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from dxnb.backends.base import adapt
from dxnb.backends.records import Settings
from dxnb.core.types import Model

T = TypeVar("T")
_KEPT_PER_MODEL = 16


class _Traces:
    """The compiled functions of one version of a model."""

    def __init__(self, parts: list[Any], settings: Settings) -> None:
        self.parts = parts
        self.settings = settings
        self.scratch: set[tuple[int, str]] = set()  # Attributes that `call` itself writes, such as a counter.
        self.entries: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()

    def hold_for(self, parts: list[Any], settings: Settings) -> bool:
        same_parts = list(map(id, self.parts)) == list(map(id, parts))
        return same_parts and _differences(self.settings, settings) <= self.scratch


# Nothing in a value may refer to its model, or the model would never be freed.
_traces: weakref.WeakKeyDictionary[Model, _Traces] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def cached(model: Model, key: Hashable, make: Callable[[], T]) -> T:
    parts, settings = adapt(model).version()
    with _lock:
        traces = _traces.get(model)
        if traces is None or not traces.hold_for(parts, settings):
            traces = _traces[model] = _Traces(parts, settings)
        if key in traces.entries:
            traces.entries.move_to_end(key)
            kept: T = traces.entries[key]
            return kept
    made = make()
    with _lock:
        traces.scratch |= _differences(settings, adapt(model).version().settings)
        traces.entries[key] = made
        if len(traces.entries) > _KEPT_PER_MODEL:
            traces.entries.popitem(last=False)
    return made


def _differences(old: Settings, new: Settings) -> set[tuple[int, str]]:
    return {key for key, _ in old.items() ^ new.items()}


def cached_by_all(models: Sequence[Model], key: Hashable, make: Callable[[], T]) -> T:
    """What was traced through several models. It holds their weights, so it goes when any of them does."""
    stamps = tuple(cached(model, "stamp", object) for model in models[1:])

    def new_slot() -> _Slot:
        slot = _Slot()
        for other in models[1:]:
            weakref.finalize(other, _empty, weakref.ref(slot))
        return slot

    slot = cached(models[0], (key, stamps), new_slot)
    if slot.value is None:
        slot.value = make()
    kept: T = slot.value
    return kept


class _Slot:
    """Holds a model's traces where Keras neither tracks nor saves them."""

    value: Any = None


def _empty(reference: "weakref.ref[_Slot]") -> None:
    if slot := reference():
        slot.value = None
