"""Space a live view's updates, so that they take only a small share of the user's time."""

import contextlib
import time
from collections.abc import Iterator

_SHORTEST_GAP = 0.2  # Seconds.
_CHEAP = 0.03


class Pace:
    """Says when the next update is due, from how long the last one took."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._due = self._cost = 0.0
        self._is_first = True

    def is_due(self, *, pausing: bool = False) -> bool:
        """A cheap update need not wait, if nothing is likely to follow it for a while."""
        return time.perf_counter() >= self._due or (pausing and self._cost < _CHEAP)

    @contextlib.contextmanager
    def updating(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        # The first also pays for setting up.
        self._cost, self._is_first = 0 if self._is_first else time.perf_counter() - began, False
        self._due = time.perf_counter() + max(_SHORTEST_GAP, self._cost / self._share)
