"""Hold Ctrl-C back while something of the user's is half changed. A second one always goes through."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Self, TypeVar

T = TypeVar("T")


class DeferInterrupt:
    """As a context manager. An interrupt that arrives inside is raised at the end."""

    def __init__(self) -> None:
        self._usual: Any = None
        self._is_waiting = False

    def __enter__(self) -> Self:
        usual = signal.getsignal(signal.SIGINT)
        is_held = isinstance(getattr(usual, "__self__", None), DeferInterrupt)
        if callable(usual) and not is_held and threading.current_thread() is threading.main_thread():
            self._usual = usual
            signal.signal(signal.SIGINT, self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        if usual := self._usual:
            signal.signal(signal.SIGINT, usual)
            self._usual = None
            if self._is_waiting:
                self._is_waiting = False
                usual(signal.SIGINT, None)

    def lifted(self, work: Callable[[], T]) -> T:
        """For the long part in the middle. Whatever surrounds it is still done whole."""
        try:
            self.__exit__()
            return work()
        finally:
            self.__enter__()

    def _hear(self, number: int, frame: FrameType | None) -> None:
        self._is_waiting = not self._is_waiting
        if not self._is_waiting:
            self._usual(number, frame)
