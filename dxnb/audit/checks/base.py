"""What a check is."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from dxnb.audit.context import Context
from dxnb.audit.problem import Problem, Severity
from dxnb.core.arguments import either

Need: TypeAlias = Literal["labels", "train", "train_labels", "baseline", "neurons", "classes"]


class Limits(NamedTuple):
    """When a finding counts, and when it is serious."""

    rate: float  # This check's share of the scan's false alarms. A p-value above it is no finding.
    size: float  # From which a finding is serious, in the check's own unit.

    def severity(self, size: float) -> Severity:
        return "serious" if size >= self.size else "notable"


class Skipped(Exception):
    """A check raises it where it cannot run. The message says why, and what to pass."""


class Check(NamedTuple):
    """`run` returns the problems, worst first, or else a sentence with the numbers that show there is none."""

    kind: str
    run: Callable[[Context, Limits], Sequence[Problem] | str]
    size: float  # The default of `Limits.size`.
    needs: tuple[Need, ...] = ()

    def lack(self, context: Context) -> str | None:
        """Why it cannot run with these arguments, if so. What no argument can change is named first."""
        train = either("train=(x_train, y_train)", "--train")
        reasons: dict[Need, tuple[bool, str]] = {
            "classes": (context.is_classifier, "It is for models that give each input one class."),
            "neurons": (context.has_neurons, "It looks inside the model. Pass the network itself, not a function."),
            "baseline": (
                context.request.baseline is not None,
                f"It needs an earlier version of the model. Pass {either('baseline=old_model', '--baseline')}.",
            ),
            "train": (context.has_train, f"It needs the training inputs. Pass {train}."),
            "train_labels": (
                context.has_train and context.train.y is not None,
                f"It needs the training inputs and their labels. Pass {train}.",
            ),
            "labels": (context.test.y is not None, f"It needs the tests' labels. Pass {either('y_test', '--labels')}."),
        }
        return next((reason for need, (is_met, reason) in reasons.items() if need in self.needs and not is_met), None)
