"""What `stress` and `compare` share: their arguments, checked against each other, and one reading of the inputs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dxnb.backends.functions.input_form import InputForm
from dxnb.conditions.conditions import Conditions
from dxnb.core import checks, nests, progress
from dxnb.core.arguments import argument, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data import batches, collecting, order
from dxnb.data.reader import BatchReader, Limit
from dxnb.evaluate import sweeps
from dxnb.evaluate.judge import Judge
from dxnb.evaluate.shown_inputs import InputDrawing
from dxnb.model.predictor import PredictOptions
from dxnb.model.runner import make_runners


class Batch(NamedTuple):
    """In raw units."""

    first: int  # The place of its first input among all.
    x: Nest
    labels: Array | None


class Evaluation:
    """An array is left where it lies, and a dataset is read a batch at a time."""

    def __init__(
        self,
        models: Any,
        x: Any,
        y: Any,
        options: PredictOptions,
        *,
        conditions: object,
        domain: Domain | None,
        class_names: Sequence[str] | None,
        max_batches: int | None,
        seed: int,
    ) -> None:
        self.seed = checks.count("seed", seed, least=0)
        conditions = Conditions() if isinstance(conditions, str) and conditions == "conditions" else conditions
        if conditions is not None and not isinstance(conditions, Conditions):
            raise Error(
                f"{option('conditions', checks.brief(conditions))} is no Conditions. Pass dxnb.Conditions() for mild "
                "defaults, or such as dxnb.Conditions(rotate=15, blur=1.0)."
            )
        given = () if x is None else x
        self.runners, self._alive = make_runners(models, options.preprocess, options.output, function_inputs=given)
        n_inputs = 1 if self.runners[0].is_preprocessed else batches.n_inputs_of(self._alive[0])
        reader = BatchReader(x, y, Limit(max_batches, options.batch_size), n_inputs=n_inputs)
        first, self._items = reader.first, iter(reader)
        if getattr(first.y, "shape", None) == ():
            raise Error(f"{argument('x')} is a dataset of single inputs. Batch it with .batch(n).")
        own_y = first.y if collecting.has_rows(first.y) else None
        at_hand = own_y if reader.y is None else reader.y
        self.has_labels = at_hand is not None
        self.judge = Judge(self.runners, InputForm.of(x), first._replace(y=at_hand), options, class_names)
        self.count = None if reader.is_stream else batches.length_of(first.x)
        self._labels = None if reader.y is None else self._given_labels(reader.y)
        self._may_stop_early = max_batches is not None
        self.sweeps: sweeps.Sweeps | None = None
        self._notes = order.notes_on(x)
        if conditions is not None:
            if reader.is_stream and domain is None and not sweeps.shows_its_domain(first.x):
                self._items = iter(items := list(self._items))
                first = collecting.collected(iter(items), None, None)
            self.sweeps = sweeps.fitted(conditions, first.x, domain, self.judge.task, self.seed)
            domain, self._notes = self.sweeps.domain, [*self._notes, *self.sweeps.notes]
        self.drawing = InputDrawing.of(first.x, domain)

    def _given_labels(self, y: Any) -> Array:
        own = self.judge.own_labels(y)
        return self.judge.labels(own, self.count or (len(own) if hasattr(own, "__len__") else 1))

    def read(self) -> Iterator[Batch]:
        """Read them once."""
        n_read = 0
        with progress.bar("Predicting", self.count, "inputs") as bar:
            for item in self._items:
                length = batches.length_of(item.x)
                labels = self._labels_of(item, n_read, length)
                for start in range(0, length, size := self.judge.batch_size):
                    x = nests.map_structure(_in_memory, batches.sliced(item.x, start, size))
                    yield Batch(n_read + start, x, None if labels is None else labels[start : start + size])
                    bar.update(batches.length_of(x))
                n_read += length
        if self._labels is not None and n_read < len(self._labels) and not self._may_stop_early:
            raise self._unmatched(f"{n_read:,}")

    def _labels_of(self, item: batches.Item, first: int, length: int) -> Array | None:
        if self._labels is None:
            return self.judge.labels(self.judge.own_labels(item.y), length) if self.has_labels else None
        if first + length > len(self._labels):
            raise self._unmatched("more")
        return self._labels[first : first + length]

    def _unmatched(self, n_inputs: str) -> Error:
        assert self._labels is not None
        return Error(
            f"{argument('y')} holds {len(self._labels):,} labels, and x {n_inputs} inputs. Pass a label for each."
        )

    def notes(self) -> list[str]:
        return [*self.judge.notes_so_far(), *self._notes]

    def settings(self) -> dict[str, Any]:
        return {
            "task": self.judge.task_json(),
            "has_labels": self.has_labels,
            "output": self.runners[0].output,
            "conditions": self.sweeps and self.sweeps.conditions._to_json(),
            "seed": self.seed,
        }


def _in_memory(part: Any) -> Any:
    """A table and a sparse matrix stay as they are, for a function that takes those."""
    is_kept = hasattr(part, "iloc") or hasattr(part, "tocsr")
    return part if is_kept else batches.in_memory(part, as_column=False)
