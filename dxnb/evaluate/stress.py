"""`dxnb.stress`: how a model's accuracy falls as each condition gets stronger."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.conditions.conditions import Conditions
from dxnb.core.domain import Domain
from dxnb.core.errors import Interrupted
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Array
from dxnb.data.batches import sliced
from dxnb.evaluate.evaluation import Batch, Evaluation
from dxnb.evaluate.judge import Verdicts
from dxnb.evaluate.shown_inputs import Example
from dxnb.evaluate.stress_result import Curve, Stress, StressData
from dxnb.evaluate.sweeps import Change
from dxnb.model import tasks
from dxnb.model.predictor import PredictOptions
from dxnb.model.runner import check_alone

_SHORT_SENTENCE = 120  # Characters. In a longer one, an edit is hard to find.


def stress(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    conditions: Any = None,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Stress:
    """Measure a model's accuracy under each condition by itself, at up to six strengths from none to its limit.

    Args:
        model: A Keras or PyTorch model, a function from a batch to its outputs, or a `.keras`, `.h5` or `.tflite` file.
        x: Images, audio clips or sentences, in raw units: an array, a list or a batched dataset.
        y: Their labels. Without any, what the model says of each unchanged input counts as right.
        conditions: A `dxnb.Conditions`. By default mild ones that suit the inputs.
        preprocess: A function from a changed batch to the model's inputs. It is given NumPy, and need not be
            differentiable.
        tolerance: For a regressor, the error up to which an input counts as right. Without it, only the errors are
            measured.
        seed: For the way that each input is turned or shifted, and for the places of edits.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result for the inputs so far in `.partial`.
    """
    tally = None
    try:
        evaluation = Evaluation(
            model,
            x,
            y,
            PredictOptions(preprocess, task, tolerance, output, batch_size),
            conditions=Conditions() if conditions is None else conditions,
            domain=domain,
            class_names=class_names,
            max_batches=max_batches,
            seed=seed,
        )
        check_alone(evaluation.runners)
        tally = _Tally(evaluation)
        for batch in evaluation.read():
            tally.measure(batch)
    except KeyboardInterrupt:
        raise Interrupted(tally.result(complete=False) if tally and tally.n_inputs else None) from None
    return tally.result(complete=True)


class _Sums:
    """Of one condition. Each array has a row for each of its levels."""

    def __init__(self, n_levels: int, n_classes: int) -> None:
        self.n_right = np.zeros(n_levels, np.int64)
        self.n_right_by_class = np.zeros((n_levels, n_classes), np.int64)
        self.errors, self.squared_errors = np.zeros((2, n_levels))
        self.broken: list[Array] = []
        self.strip: list[Example] = []
        self.merit = -np.inf  # Of the input in the strip.


class _Tally:
    """Runs each batch at every level, and adds up the verdicts."""

    def __init__(self, evaluation: Evaluation) -> None:
        assert evaluation.sweeps is not None
        self._evaluation, self._judge, self._sweeps = evaluation, evaluation.judge, evaluation.sweeps
        n_classes = self._judge.n_classes
        self._sums = {name: _Sums(len(values), n_classes) for name, values in self._sweeps.severities.items()}
        self._class_sizes = np.zeros(n_classes, np.int64)
        self.n_inputs = 0

    def measure(self, batch: Batch) -> None:
        judge, change = self._judge, self._sweeps.on(batch.x, batch.first)
        outputs = judge.outputs(batch.x, batch.first)
        labels = judge.as_labels(outputs) if batch.labels is None else batch.labels
        unchanged, by_name = judge.verdicts(outputs, labels), {}
        for name, values in self._sweeps.severities.items():
            changed = (change(name, level, np.s_[:]) for level in range(1, len(values)))
            by_name[name] = [unchanged, *(judge.verdicts(judge.outputs(x, batch.first), labels) for x in changed)]
        with DeferInterrupt():
            for name, by_level in by_name.items():
                self._add(self._sums[name], by_level, labels, batch.first)
                self._consider(name, by_level, batch._replace(labels=labels), change)
            self._class_sizes += judge.by_class(unchanged, labels)[0].sum(0)
            self.n_inputs += len(labels)

    def _add(self, sums: _Sums, by_level: list[Verdicts], labels: Array, first: int) -> None:
        for level, verdicts in enumerate(by_level):
            sums.n_right[level] += verdicts.is_right.sum()
            sums.n_right_by_class[level] += self._judge.by_class(verdicts, labels)[1][:, 0].sum(0)
            sums.errors[level] += verdicts.errors.sum(dtype=np.float64)
            sums.squared_errors[level] += np.square(verdicts.errors, dtype=np.float64).sum()
        sums.broken.append(first + np.flatnonzero(by_level[0].is_right & ~by_level[-1].is_right))

    def _consider(self, name: str, by_level: list[Verdicts], batch: Batch, change: Change) -> None:
        """The strip shows an input that the condition breaks, and of those the one that it harms most."""
        judge, drawing, sums = self._judge, self._evaluation.drawing, self._sums[name]
        before, after = by_level[0], by_level[-1]
        harm = np.nan_to_num(after.badness[:, 0].clip(max=1e30) - before.badness[:, 0])
        merits = 4 * (before.is_right & ~after.is_right)[:, 0] + 2 * before.is_right[:, 0] + harm / (1 + abs(harm)) / 2
        if self._sweeps.domain is None:
            merits += [len(drawing.shown(batch.x, row)) <= _SHORT_SENTENCE for row in range(len(merits))]
        if merits[row := int(merits.argmax())] <= sums.merit:
            return
        assert batch.labels is not None
        sums.merit, sums.strip, label = merits[row], [], judge.told_label(batch.labels[row])
        for level, verdicts in enumerate(by_level):
            one = change(name, level, np.s_[row : row + 1]) if level else sliced(batch.x, row, 1)
            sayings, is_wrong = tuple(judge.told(verdicts.outputs[row])), (not verdicts.is_right[row, 0],)
            sums.strip.append(Example(name, batch.first + row, label, sayings, is_wrong, drawing.shown(one, 0)))

    def result(self, *, complete: bool) -> Stress:
        evaluation, judge = self._evaluation, self._judge
        data = StressData(
            n_inputs=self.n_inputs,
            curves={name: self._curve(name, sums) for name, sums in self._sums.items()},
            class_sizes=self._class_sizes,
            class_names=judge.class_names,
            examples=[example for sums in self._sums.values() for example in sums.strip],
            domain=evaluation.drawing.domain,
        )
        settings = {"model": evaluation.runners[0].name, **evaluation.settings()}
        return Stress(data, settings, evaluation.notes(), complete=complete)

    def _curve(self, name: str, sums: _Sums) -> Curve:
        from scipy import stats

        count, errors = self.n_inputs, sums.errors / self.n_inputs
        if self._judge.has_verdicts:
            tests = [stats.binomtest(n_right, count) for n_right in sums.n_right.tolist()]
            intervals = np.array([test.proportion_ci(method="wilson") for test in tests])
        else:
            with np.errstate(invalid="ignore"):
                variances = np.maximum(sums.squared_errors / count - errors**2, 0) / max(1, count - 1)
                reach = stats.t.ppf(0.975, count - 1) * np.sqrt(variances)
                intervals = np.stack([np.maximum(errors - reach, 0), errors + reach], 1)
        return Curve(
            unit=self._sweeps.units[name],
            severities=self._sweeps.severities[name],
            n_right=sums.n_right.copy(),
            n_right_by_class=sums.n_right_by_class.copy(),
            errors=errors if isinstance(self._judge.task, tasks.Regress) else errors[:0],
            intervals=intervals,
            broken=np.concatenate(sums.broken),
        )
