"""Unfamiliar inputs as the coverage view and the sidebar receive them. labextension/src/drift is the other end."""

import re
from typing import Any

from dxnb.core.domain import Domain
from dxnb.core.text import number
from dxnb.coverage.surprise.cases import Case
from dxnb.coverage.surprise.result import Surprise
from dxnb.coverage.surprise.verdict import RATE, Verdict
from dxnb.notebook.findings import Findings

_MOST_LAYERS = 4
# Odd inputs, and training inputs beside each. Text takes more room than a picture.
_IN_PICTURES, _IN_WORDS = (5, 2), (3, 1)


def brief(findings: Findings) -> dict[str, Any] | None:
    """The verdict and the calls so far, for the sidebar."""
    return None if findings.surprise is None else _verdict(findings) | _trend(findings)


def scene(findings: Findings, domain: Domain | None) -> dict[str, Any] | None:
    """Tests that were measured once and did not drift get only their sentence."""
    if (surprise := findings.surprise) is None and not findings.notes:
        return None
    details: dict[str, Any] = {"caption": "", "cases": [], "layers": [], "nextStep": ""}
    remarks = list(findings.notes)
    if surprise is not None and (surprise.drifted or findings.calls):
        details |= _cases(surprise, domain)
        details |= {"layers": _layers(surprise._verdict), "nextStep": surprise._next_step() * surprise.drifted}
        remarks += surprise.notes
    return _verdict(findings) | _trend(findings) | details | {"remarks": remarks}


def _verdict(findings: Findings) -> dict[str, Any]:
    if (surprise := findings.surprise) is None:
        return {"drifted": False, "headline": "", "sentence": ""}
    headline, colon, sentence = surprise._title().partition(":")
    if findings.calls:  # The header counts all of a monitor's inputs.
        headline = re.sub("^(These|This)", "The latest", headline)
    return {"drifted": surprise.drifted, "headline": headline + colon, "sentence": sentence.strip()}


def _trend(findings: Findings) -> dict[str, Any]:
    calls = [{"share": it.verdict.share, "drifted": it.verdict.drifted, "text": str(it)} for it in findings.calls]
    return {"calls": calls, "rate": findings.calls[0].verdict.rate if calls else RATE}


def _layers(verdict: Verdict) -> list[dict[str, Any]]:
    counts = sorted(verdict.by_layer.items(), key=lambda item: -item[1])[:_MOST_LAYERS]
    return [{"key": key, "share": count / verdict.n_unfamiliar, "text": f"{count:,}"} for key, count in counts if count]


def _cases(surprise: Surprise, domain: Domain | None) -> dict[str, Any]:
    from dxnb.plots.surprise import thumbnails

    pairs = zip(surprise._cases, thumbnails(surprise, domain), strict=True)
    rows = [_cards(case, drawn) for case, drawn in pairs if case.x is not None]
    n_cases, n_alike = _IN_PICTURES if all(row[0]["png"] for row in rows) else _IN_WORDS
    beside = ", each before the training inputs most like it" if any(len(row) > 1 for row in rows) else ""
    return {"caption": f"The oddest of them{beside}", "cases": [row[: 1 + n_alike] for row in rows[:n_cases]]}


def _cards(case: Case, drawn: list[dict[str, Any]]) -> list[dict[str, Any]]:
    state = f"unfamiliar to {case.layer}" if case.unfamiliar else "familiar"
    own = {"label": f"#{case.index}", "description": f"Input {case.index:,}: {state}, score {number(case.score)}"}
    alike = [{"label": "train", "description": f"Training input {it.index:,}"} for it in case.neighbours]
    return [words | thumbnail for words, thumbnail in zip([own, *alike], drawn, strict=True)]
