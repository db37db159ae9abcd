"""A scan as its view and the viewer receive it. labextension/src/scan/scene.ts is the other end."""

from collections.abc import Sequence
from typing import Any

from dxnb.audit import summary
from dxnb.audit.problem import QUESTIONS, Problem, ShownInput, by_group
from dxnb.audit.result import Scan
from dxnb.core.domain import Domain
from dxnb.plots import shown_inputs


class ScanScene:
    """A scan's problems never change, so each is drawn once, however often the scene is sent."""

    def __init__(self) -> None:
        self._cards: dict[Problem, dict[str, Any]] = {}
        self._mistakes: list[dict[str, Any]] | None = None

    def of(self, scan: Scan, waiting: Sequence[str] = ()) -> dict[str, Any]:
        """`waiting` holds the kinds of check that are still to run."""
        overview = scan._overview
        if self._mistakes is None:
            self._mistakes = _rows(overview.mistakes, overview.domain)
        for problem in scan.problems:
            if problem not in self._cards:
                self._cards[problem] = _card(problem, len(self._cards), overview.domain)
        n_done = len(scan.checked)
        return {
            "title": f"Scan of {overview.model}",
            "level": summary.level(scan),
            "headline": f"{summary.headline(scan)}.",
            "sentence": "" if waiting else summary.grounds(scan),
            "progress": {"done": n_done, "total": n_done + len(waiting), "question": QUESTIONS[waiting[0]]}
            if waiting
            else None,
            "performance": overview.performance,
            "mistakes": self._mistakes,
            "problems": [self._cards[problem] for problem in scan.problems],
            "sound": [[QUESTIONS[kind], sentence] for kind, sentence in scan.sound.items()],
            "skipped": [[QUESTIONS[kind], sentence] for kind, sentence in scan.skipped.items()],
            "notes": scan.notes,
        }

    def problem(self, number: int) -> Problem:
        """By its card's id."""
        return list(self._cards)[number]


def _card(problem: Problem, number: int, domain: Domain | None) -> dict[str, Any]:
    return {"id": number, "name": problem.name, **problem._to_json(), "rows": _rows(problem._shown, domain)}


def _rows(inputs: Sequence[ShownInput], domain: Domain | None) -> list[dict[str, Any]]:
    return [
        {
            "heading": heading,
            "inputs": [
                {**image.sent(), "label": it.label, "said": it.said, "isWrong": bool(it.is_wrong)}
                for it, image in zip(row, shown_inputs.captioned(row, domain), strict=True)
            ],
        }
        for heading, row in by_group(inputs).items()
    ]
