"""A progress bar that appears only once work has taken a while."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
_QUIET_SECONDS = 3


class Bar(tqdm):  # type: ignore[type-arg]
    """A tqdm bar with dxnb's settings."""

    monitor_interval = 0  # No watcher thread.

    def __bool__(self) -> bool:
        """tqdm's is false with no total, and pooch would then show nothing of a download of unknown length."""
        return True


def bar(label: str | None, total: int | None, unit: str) -> Bar:
    """`label=None` shows nothing."""
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel.")
    stream = sys.stdout if in_notebook else sys.stderr  # A notebook paints stderr red.
    return Bar(
        desc=label,
        total=total,
        unit=f" {unit}",
        delay=_QUIET_SECONDS,
        leave=False,
        file=stream,
        disable=not (label and (in_notebook or (stream and stream.isatty()))),
    )


def counted(items: Iterable[T], label: str, total: int | None, unit: str) -> Iterator[T]:
    with bar(label, total, unit) as shown:
        for item in items:
            yield item
            shown.update()
