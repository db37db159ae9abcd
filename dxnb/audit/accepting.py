"""What keeps a scan from passing, once the known problems are set aside."""

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dxnb.audit.problem import QUESTIONS, Problem
from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error
from dxnb.core.text import printable

if TYPE_CHECKING:
    from dxnb.audit.result import Scan


def accepted_names(accept: object) -> list[str]:
    """A mistyped kind is refused. A name that matches no problem is not, since that one may have been fixed."""
    names = [accept] if isinstance(accept, str) or not isinstance(accept, Iterable) else list(accept)
    for name in names:
        if not isinstance(name, str) or name.partition(":")[0] not in QUESTIONS:
            fix = checks.suggest(str(name).partition(":")[0], QUESTIONS)
            raise Error(f"{option('accept', checks.brief(name))} names no kind of problem. {fix}")
    return list(map(str, names))


def is_accepted(problem: Problem, names: list[str]) -> bool:
    return problem.name in names or problem.kind in names


def serious(scan: "Scan", names: list[str]) -> list[Problem]:
    """Those that are not accepted."""
    return [it for it in scan.problems if it.severity == "serious" and not is_accepted(it, names)]


def objections(scan: "Scan", accept: object) -> list[str]:
    """A line for each, and none if the scan passes."""
    names = accepted_names(accept)
    problems, failed = serious(scan, names), [kind for kind in scan._failed if kind not in names]
    lines = [f"{it.name}: {it.summary}" for it in problems] + [f"{kind}: {scan.skipped[kind]}" for kind in failed]
    if known := list(dict.fromkeys([*(it.name for it in problems), *failed])):
        flags = " ".join(f"--accept {shlex.quote(name)}" for name in known)
        lines.append(f"To let a known problem pass: {either(f'check(accept={known!r})', flags)}")
    if not scan.complete:
        lines.append("The scan was interrupted before every check had run.")
    elif not scan.checked:
        lines.append("No check could run.")
    return list(map(printable, lines))
