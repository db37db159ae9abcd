"""Add up, batch by batch, how two versions differ, and test it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dxnb.core.types import Array, Nest
from dxnb.evaluate import paired_tests
from dxnb.evaluate.comparison import Comparison, ComparisonData, Difference
from dxnb.evaluate.evaluation import Batch, Evaluation
from dxnb.evaluate.judge import Verdicts
from dxnb.evaluate.shown_inputs import Example
from dxnb.model import tasks

_ROUNDING = 1e-5  # A share of a regressor's output, by which two runtimes may differ for the same weights.
_FAR = 1e30
_N_SHOWN, _MOST_HELD, _BYTES_HELD = 10, 1000, 2**24


class _Candidate(NamedTuple):
    """An input that may be shown."""

    example: Example
    class_: int  # -1 where that does not matter.
    gap: float


class ComparisonTally:
    """Its lists have an entry for each batch, whose first axis is the inputs as they are and then each condition."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._judge = evaluation, evaluation.judge
        self._conditions = list(evaluation.sweeps.severities) if evaluation.sweeps else []
        self._errors: list[Array] = []  # A regressor's, or else 1 where a version is wrong.
        self._is_right: list[Array] = []
        self._changes: list[Array] = []  # Above 0 where the new version is worse.
        self._disagree: list[Array] = []
        # For each class: its inputs, those that old and new have right, and those that both have.
        self._classes = np.zeros((4, self._judge.n_classes), np.int64)
        self._candidates: dict[tuple[str, str], list[_Candidate]] = {}
        self.n_inputs = 0

    def add(self, batch: Batch, inputs: Sequence[Nest], outputs: Sequence[Array]) -> None:
        judge, rows = self._judge, []
        for condition, x, each in zip(["", *self._conditions], inputs, outputs, strict=True):
            labels = judge.as_labels(each) if batch.labels is None else batch.labels
            verdicts, disagree = judge.verdicts(each, labels), self._disagreeing(each)
            change = self._change(verdicts) * (batch.labels is not None)
            rows.append((verdicts.errors, verdicts.is_right, change, disagree))
            kinds = {"differs": disagree} if batch.labels is None else {"worse": change > 0, "better": change < 0}
            if not condition and batch.labels is not None:
                is_member, is_right = judge.by_class(verdicts, labels)
                self._classes += [is_member.sum(0), *is_right.sum(0), is_right.all(1).sum(0)]
            for kind, flags in kinds.items():
                if not condition or kind != "better":
                    self._hold((kind, condition), Batch(batch.first, x, labels), verdicts, np.flatnonzero(flags))
        lists = self._errors, self._is_right, self._changes, self._disagree
        for kept, parts in zip(lists, zip(*rows, strict=True), strict=True):
            kept.append(np.stack(parts))
        self.n_inputs += len(outputs[0])

    def _disagreeing(self, outputs: Array) -> Array:
        judge = self._judge
        if not judge.has_verdicts:
            old, new = outputs[:, 0], outputs[:, 1]
            return np.asarray(~np.isclose(old, new, _ROUNDING, _ROUNDING * _scale(outputs)[:, None]).all(1))
        return np.asarray(~judge.verdicts(outputs, judge.as_labels(outputs)).is_right.all(1))

    def _change(self, verdicts: Verdicts) -> Array:
        if self._judge.has_verdicts:
            return np.asarray(verdicts.is_right[:, 0].astype(np.float32) - verdicts.is_right[:, 1])
        old, new = verdicts.errors.T
        with np.errstate(invalid="ignore"):
            return np.where(np.abs(new - old) > _ROUNDING * _scale(verdicts.outputs), new - old, 0)

    def _hold(self, key: tuple[str, str], batch: Batch, verdicts: Verdicts, rows: Array) -> None:
        """Keep the inputs that are likeliest to be shown, since a dataset cannot be read again."""
        judge, held, (kind, condition) = self._judge, self._candidates.setdefault(key, []), key
        assert batch.labels is not None
        badness = verdicts.badness.clip(-_FAR, _FAR)
        gaps = np.abs(badness[:, 1] - badness[:, 0])
        # Which classes regressed is known only at the end, so more of the worse inputs are held.
        is_by_class = key == ("worse", "") and type(judge.task) is tasks.Classify
        is_wrong = kind == "better", kind == "worse"
        for row in rows[np.argsort(-gaps[rows], kind="stable")][: None if is_by_class else _N_SHOWN].tolist():
            label = "" if kind == "differs" else judge.told_label(batch.labels[row])
            sayings, shown = tuple(judge.told(verdicts.outputs[row])), self._evaluation.drawing.shown(batch.x, row)
            example = Example(condition or kind, batch.first + row, label, sayings, is_wrong, shown)
            held.append(_Candidate(example, int(batch.labels[row]) if is_by_class else -1, float(gaps[row])))
        lost = np.append(self._classes[1] - self._classes[2], 0)
        held.sort(key=lambda it: (-lost[it.class_], -it.gap, it.example.place))
        size = max((np.asarray(it.example.shown).nbytes for it in held[:1]), default=1)
        del held[np.clip(_BYTES_HELD // size, _N_SHOWN, _MOST_HELD) if is_by_class else _N_SHOWN :]

    def result(self, *, complete: bool) -> Comparison:
        judge, evaluation = self._judge, self._evaluation
        errors, is_right, changes, disagree = (
            np.concatenate(parts, 1) for parts in (self._errors, self._is_right, self._changes, self._disagree)
        )
        differences: list[Difference] = []
        if evaluation.has_labels:
            scores = is_right.mean(1) if judge.has_verdicts else errors.mean(1, dtype=np.float64)
            differences = list(map(self._difference, ["all", *self._conditions], scores, changes))
            differences = self._with_verdicts([*differences, *self._by_class()])
        n_sets = 1 + len(self._conditions)
        data = ComparisonData(
            change=np.sign(changes[0]).astype(np.int8),
            disagree=disagree[0],
            errors=errors[0].T if isinstance(judge.task, tasks.Regress) and evaluation.has_labels else None,
            whole=differences[0] if differences else None,
            conditions=tuple(differences[1:n_sets]),
            classes=tuple(differences[n_sets:]),
            n_disagreeing=dict(zip(self._conditions, disagree[1:].sum(1).tolist(), strict=True)),
            examples=self._examples(differences[n_sets:], differences[1:n_sets]),
            domain=evaluation.drawing.domain,
        )
        return Comparison(data, evaluation.settings(), evaluation.notes(), complete=complete)

    def _difference(self, name: str, scores: Array, changes: Array) -> Difference:
        n_worse, n_better = int((changes > 0).sum()), int((changes < 0).sum())
        if self._judge.has_verdicts:
            p_value, is_worse = float(paired_tests.mcnemar(np.array(n_worse), np.array(n_better))), n_worse > n_better
        else:
            largest = np.abs(changes[np.isfinite(changes)]).max(initial=0) or 1
            changes = np.clip(changes.astype(np.float64), -largest, largest)  # An infinite error counts as the largest.
            p_value, is_worse = paired_tests.sign_flip(changes, self._evaluation.seed), bool(changes.sum() > 0)
        old, new = scores.tolist()
        return Difference(name, self.n_inputs, old, new, n_worse, n_better, p_value, is_worse)

    def _by_class(self) -> list[Difference]:
        count, old, new, both = self._classes
        names = self._judge.class_names or map(str, range(len(count)))
        sizes, n_worse, n_better = np.where(count > 0, count, np.nan), old - both, new - both
        columns = count, old / sizes, new / sizes, n_worse, n_better, paired_tests.mcnemar(n_worse, n_better), old > new
        return [Difference(*row) for row in zip(names, *(column.tolist() for column in columns), strict=True)]

    def _with_verdicts(self, differences: list[Difference]) -> list[Difference]:
        """Until here, `regressed` says only which way each one points."""
        whole, *parts = differences
        bar = paired_tests.bar_for_each(np.array([part.n_worse + part.n_better for part in parts]))
        bars = [paired_tests.ALPHA, *[bar] * len(parts)]
        return [
            each._replace(regressed=each.regressed and each.p_value <= most)
            for each, most in zip([whole, *parts], bars, strict=True)
        ]

    def _examples(self, classes: Sequence[Difference], conditions: Sequence[Difference]) -> list[Example]:
        """The clearest cases. Those of the classes that regressed come first, in turns."""
        regressed = {at for at, each in enumerate(classes) if each.regressed}
        worst = min((each for each in conditions if each.regressed), key=lambda it: it.p_value, default=None)
        examples = []
        for (kind, condition), held in self._candidates.items():
            if condition and not (worst and condition == worst.name):
                continue
            ranked = sorted(held, key=lambda it: (-it.gap, it.example.place))
            turns: dict[int, int] = {}
            if (kind, condition) == ("worse", ""):
                for class_ in regressed:
                    members = [it.example.place for it in ranked if it.class_ == class_]
                    turns |= {place: turn for turn, place in enumerate(members)}
            ranked.sort(key=lambda it: turns.get(it.example.place, np.inf))
            examples += [it.example for it in ranked[:_N_SHOWN]]
        return examples


def _scale(outputs: Array) -> Array:
    """For each input, its largest output."""
    return np.asarray(np.abs(np.nan_to_num(outputs, posinf=0, neginf=0)).max((1, 2)))
