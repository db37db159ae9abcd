"""What makes a run fail: `--fail-under` for too little coverage, and `--fail-on` for a gap or for drift."""

import dataclasses
import re
from collections.abc import Iterable
from fractions import Fraction

from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.coverage import criteria, summary
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.result import Coverage
from dxnb.coverage.surprise.verdict import Verdict

FAULTS = ("gap", "drift")
_FORM = re.compile(r"(?P<name>.+)=(?P<number>\d+\.?\d*|\.\d+)(?P<sign>%?)")


@dataclasses.dataclass(frozen=True)
class Gate:
    """The least figure that one criterion must reach."""

    criterion: str | Criterion
    least: Fraction  # In percent, or for TKNP a count.

    def shortfall(self, coverage: Coverage) -> str | None:
        """Compared exactly: 59.96% does not pass for 60%."""
        found = criteria.find(self.criterion, coverage.criteria)
        count, size = coverage._data.hits[found].count, coverage.n_neurons
        if (total := found._total(size)) is None:
            return None if count >= self.least else f"{found} is {count:,}, under {float(self.least):g}"
        if Fraction(100 * count, max(1, total)) >= self.least:
            return None
        reached = f"{summary.shown(found, count, size)} ({summary.in_units(found, count, size)})"
        return f"{found} is {reached}, under {float(self.least):g}%"


def split_gate(text: str) -> tuple[str, str]:
    """The criterion's name and the amount in `nc=60%`."""
    match = _FORM.fullmatch(text)
    if match is None:
        raise Error(f"--fail-under {text} is not of the form criterion=percent. Write nc=60%, say.")
    return match["name"], match["number"] + match["sign"]


def gate(criterion: str | Criterion, amount: str) -> Gate:
    name = criterion.lower() if isinstance(criterion, str) else criterion.name
    given = f"--fail-under {criterion}={amount}"
    least = Fraction(amount.removesuffix("%"))
    if name not in criteria.BY_NAME:
        raise Error(f"{given} names no criterion. {checks.suggest(name, criteria.BY_NAME)}")
    if criteria.BY_NAME[name]._counts_patterns:
        if amount.endswith("%"):
            raise Error(f"{given} is a percentage, but {name.upper()} is a count. Write {name}=500, say.")
    elif least <= 1 and not amount.endswith("%"):
        raise Error(f"{given} is ambiguous. Write {criterion}={float(least * 100):g}% or {criterion}={amount}%.")
    elif least > 100:
        raise Error(f"{given} can never be met. Pass a percentage up to 100%.")
    return Gate(criterion, least)


def fail_on(words: Iterable[str], *, has_train: bool, has_profile: bool) -> set[str]:
    """The faults that `--fail-on` names, checked before the work."""
    faults = set(words)
    if unknown := sorted(faults.difference(FAULTS)):
        raise Error(f"--fail-on {checks.brief(unknown[0])} is unknown. {checks.suggest(unknown[0], FAULTS)}")
    if "gap" in faults and not has_train:
        instead = " in place of --profile, which does not hold them" * has_profile
        raise Error(f"--fail-on gap compares the tests with the training inputs. Pass those with --train{instead}.")
    if "drift" in faults and not (has_train or has_profile):
        raise Error("--fail-on drift compares the inputs with the training set. Pass --train or --profile.")
    return faults


def failures(faults: set[str], gaps: Gaps | None, verdict: Verdict | None) -> list[str]:
    """A sentence, without its full stop, for each of these faults that was found or could not be looked for."""
    sentences = []
    if "gap" in faults and (gaps is None or gaps.regions or gaps.detectable == 1):
        sentences.append("Gaps could not be looked for" if gaps is None else gaps._title())
    if "drift" in faults and (verdict is None or verdict.drifted):
        sentences.append("Drift could not be tested" if verdict is None else verdict.sentence().removesuffix("."))
    return sentences
