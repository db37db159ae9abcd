"""How much more memory this process may take."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

_ROOT = Path("/")
# By the controller that /proc names: its folder, its limit, its use, and how its statistics begin.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "memory.current", ""),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free() -> int:
    """In a container, on JupyterHub say, that is far less than the machine has."""
    return max(0, min(psutil.virtual_memory().available, *_under_caps(), sys.maxsize))


def _under_caps() -> Iterator[int]:
    if sys.platform != "linux":
        return
    process = psutil.Process()
    if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        yield cap - process.memory_info().vms
    for folder, (limit, use, prefix) in _groups():
        with contextlib.suppress(OSError, ValueError, KeyError):  # It has no limit, or is not to be seen from here.
            room = int((folder / limit).read_text()) - int((folder / use).read_text())
            figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            # Cached files count as use, and are dropped when memory is needed.
            yield room + int(figures[f"{prefix}active_file"]) + int(figures[f"{prefix}inactive_file"])


def _groups() -> Iterator[tuple[Path, list[str]]]:
    """The process's own and those above it, since any of them may set the limit."""
    with contextlib.suppress(OSError, ValueError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _CGROUPS:
                mount, *files = _CGROUPS[controller]
                own = Path(name.lstrip("/"))
                yield from ((_ROOT / mount / part, files) for part in (own, *own.parents))
