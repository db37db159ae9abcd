"""What a `%dnn_cover` line gave, and whether that passes its --fail-under and --fail-on."""

from typing import Any, NamedTuple

from dxnb.coverage import gate
from dxnb.coverage.result import Coverage
from dxnb.coverage.surprise.verdict import Verdict
from dxnb.coverage.watch import Watch
from dxnb.notebook.cover_line import CoverLine
from dxnb.notebook.findings import Findings, verdict_on


class Outcome(NamedTuple):
    """The magic's return value, with what was found of its inputs."""

    result: Any
    findings: Findings = Findings()
    verdict: Verdict | None = None  # On all the inputs, where a monitor's findings are of its latest.

    @classmethod
    def of_monitor(cls, watch: Watch, coverage: Coverage) -> "Outcome":
        return cls(coverage, Findings.of(watch), verdict_on(watch.points))

    def failures(self, asked: CoverLine) -> list[str]:
        """As sentences. Empty if the cell passes."""
        shortfalls = [text for it in asked.gates if (text := it.shortfall(self.result))]
        sentences = [f"Coverage is too low: {'; '.join(shortfalls)}."] if shortfalls else []
        if faults := gate.failures(asked.fail_on, self.findings.gaps, self.verdict):
            sentences += [*(f"{text}." for text in faults), *self.findings.notes]
            if "drift" in asked.fail_on and self.verdict is None and not self.findings.notes:
                sentences.append("That needs a monitor that has --train or --profile, and has seen inputs.")
        return sentences
