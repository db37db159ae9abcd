"""A scan in words."""

import textwrap
from typing import TYPE_CHECKING, Literal

from dxnb.audit.problem import QUESTIONS, Problem
from dxnb.core.text import INCOMPLETE, plural, printable

if TYPE_CHECKING:
    from dxnb.audit.result import Scan

_WIDTH = 110
_FEWEST_TESTS = 100  # With fewer, most checks could miss even a large defect.
_SOUGHT = {
    "shortcut": "give-away marks",
    "leak": "tests that repeat training inputs",
    "regression": "a loss against an earlier version",
    "wrong_labels": "wrong training labels",
    "gap": "gaps in the tests",
    "weak_slice": "weak groups of inputs",
    "drift": "unfamiliar tests",
    "fragile": "harm from small changes",
    "overconfident": "overconfidence",
    "dead_neurons": "unused neurons",
}


def level(scan: "Scan") -> Literal["serious", "unsure", "notable", "sound"]:
    """For a verdict's colour and sign."""
    if any(it.severity == "serious" for it in scan.problems):
        return "serious"
    if not scan.complete or scan._failed or not scan.checked or not scan._settings.get("has_labels"):
        return "unsure"
    if scan.n_inputs < _FEWEST_TESTS:
        return "unsure"
    return "notable" if scan.problems else "sound"


def headline(scan: "Scan") -> str:
    """The verdict's first sentence, with no full stop."""
    if n_serious := sum(it.severity == "serious" for it in scan.problems):
        return f"Not ready to ship: {plural(n_serious, 'serious problem')}"
    if not scan.complete:
        return "No verdict yet: the scan has not finished"
    if scan._failed:
        return f"No verdict: {plural(len(scan._failed), 'check')} broke down"
    if not scan.checked:
        return "No verdict: no check could run"
    if not scan._settings.get("has_labels"):
        return "No verdict: it needs the tests' labels"
    if scan.n_inputs < _FEWEST_TESTS:
        return f"No verdict from only {plural(scan.n_inputs, 'test')}: it needs {_FEWEST_TESTS} at least"
    return "No serious problem found"


def grounds(scan: "Scan") -> str:
    """The rest of the verdict: what it rests on, and what it does not cover."""
    n_notable = sum(it.severity == "notable" for it in scan.problems)
    sentences = [f"{it.title}." for it in scan.problems if it.severity == "serious"]
    if n_notable:
        sentences.append(f"{plural(n_notable, 'smaller problem')} {'is' if n_notable == 1 else 'are'} worth knowing.")
    ran = f"{len(scan.checked)} of the {len(QUESTIONS)} checks ran"
    if len(scan.checked) == len(QUESTIONS):
        sentences.append(f"All {len(QUESTIONS)} checks ran.")
    elif level(scan) == "serious":
        sentences.append(f"{ran}.")
    else:
        left = [_SOUGHT[kind] for kind in QUESTIONS if kind not in scan.checked]
        sentences.append(f"{ran}. Not looked for: {', '.join(left)}.")
    if level(scan) in ("sound", "notable"):
        sentences.append("Whether the model is accurate enough for its purpose is for you to judge.")
    return " ".join(sentences)


def text(scan: "Scan") -> str:
    lines = [printable(f"{headline(scan)} ({scan._overview.model})"), *_wrapped(scan._overview.performance)]
    for rank, problem in enumerate(scan.problems, 1):
        lines += ["", *_told(rank, problem)]
    for heading, sentences in (("Found sound", scan.sound), ("Not checked", scan.skipped)):
        if sentences:
            lines += ["", f"{heading}:"]
            lines += [line for kind, it in sentences.items() for line in _wrapped(f"{kind}: {it}", "  ", "    ")]
    remarks = [*scan.notes, *[INCOMPLETE] * (not scan.complete)]
    return "\n".join([*lines, *[""] * bool(remarks), *(line for it in remarks for line in _wrapped(it))])


def _told(rank: int, problem: Problem) -> list[str]:
    return [
        printable(f"{rank}. {problem.severity.capitalize()}: {problem.title} [{problem.name}]"),
        *_wrapped(problem.summary, "   ", "   "),
        *_wrapped(f"What to do: {problem.advice}", "   ", "   "),
        *(f"     {printable(line)}" for line in problem.code.splitlines()),
    ]


def _wrapped(sentences: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        printable(sentences), _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
