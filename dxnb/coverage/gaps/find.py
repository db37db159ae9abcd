"""`dxnb.find_gaps`: which kinds of training input a test set lacks."""

from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.arguments import naming, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural, some
from dxnb.core.types import Array, Model
from dxnb.coverage.gaps import shown
from dxnb.coverage.gaps.comparison import SetComparison, class_name
from dxnb.coverage.gaps.data import Locator
from dxnb.coverage.gaps.reader import FeatureReader
from dxnb.coverage.gaps.result import Gaps, Names
from dxnb.coverage.gaps.sample import Kept, SetSample
from dxnb.data import batches, order
from dxnb.data.pairs import Pairs
from dxnb.model import fingerprints, selection, tasks
from dxnb.model.predictor import PredictOptions
from dxnb.model.selection import Selection

_MOST_KEPT = {"test": 1250, "train": 5000}  # Inputs. A small gap needs many, to have some of its own to show.


def find_gaps(
    model: Model,
    x_test: Any,
    x_train: Any,
    *,
    y_test: Any = None,
    y_train: Any = None,
    layers: Selection = None,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    domain: Domain | None = None,
    class_names: Any = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Gaps:
    """Find the kinds of training input that the tests lack, whether or not a label marks them.

    A kind is a class, or a group of inputs that look alike from inside the model. It is a gap if the tests hold
    under half of its share, by a test with at most 5% of false alarms.

    Args:
        model: A Keras or PyTorch model, or the name of a `.keras` or `.h5` file. It is left as it was.
        x_test, x_train: Arrays, tensors or a dataset. Each is read once, in batches, and never copied whole.
        y_test, y_train: A classifier's labels, for both sets or for neither. Without them, an input's class is the
            one that the model gives it.
        layers: Those whose values tell inputs apart, as in `dxnb.cover`. By default the last four.
        preprocess, task, output: As in `dxnb.explore`.
        domain, class_names: For showing the inputs and naming the classes.
        batch_size, max_batches: As in `dxnb.cover`, for each set.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result for the training inputs so far in `.partial`.
    """
    seed, classes = checks.count("seed", seed, least=0), tasks.class_names(class_names)
    if (y_test is None) != (y_train is None):
        given, absent = ("y_train", "y_test") if y_test is None else ("y_test", "y_train")
        raise Error(f"{given}= is given and {absent}= is not. Pass the labels of both sets, or of neither.")
    train = None
    try:
        with naming(x="x_test", y="y_test"):
            options = PredictOptions(preprocess, task, None, output, batch_size)
            reader = FeatureReader(model, x_test, options, max_batches, selection.settled(layers), y=y_test)
        if reader.task and not isinstance(reader.task, tasks.Regress):
            reader.task.check_names(classes)
        with naming(x="x_train", y="y_train"):
            training_pairs = reader.pairs(x_train, y_train)
        with naming(x="x_test"):
            names = Names(domain, classes, shown.column_names(domain, reader, x_test, x_train))
            has_ranges = shown.has_ranges(reader, names)
        test = _Set("test", x_test, reader.first, reader, seed, keeps_cells=has_ranges)
        train = _Set("train", x_train, training_pairs, reader, seed, keeps_cells=has_ranges)
        test.read()
        train.read()
        return _result(reader, test, train, names, seed, complete=True)
    except KeyboardInterrupt:
        if train is None or train.sample.n_read == train.sample.n_not_finite:
            raise Interrupted(None) from None
        partial = _result(reader, test, train, names, seed, complete=False)
        raise Interrupted(partial, plural(train.sample.n_read, "training input")) from None


class _Set:
    """The test set or the training set, from its checks to its sample."""

    def __init__(self, side: str, x: Any, pairs: Pairs, reader: FeatureReader, seed: int, *, keeps_cells: bool) -> None:
        self._name, self._labels_name, self._pairs, self._reader = f"x_{side}", f"y_{side}", pairs, reader
        self.sample = SetSample(_MOST_KEPT[side], np.random.default_rng([seed, len(side)]), keeps_cells=keeps_cells)
        self._notes = order.notes_on(x, self._name) if side == "train" else []
        self.labels = None if pairs.count is None else self._checked_labels(pairs.count)

    def read(self) -> None:
        with naming(x=self._name, y=self._labels_name):
            self._reader.read(self._pairs, self.sample.add)
        if self.sample.n_read == self.sample.n_not_finite:
            raise Error(
                f"Every input of {self._name} made some neuron NaN or infinite. Check the model's weights, and that "
                "the inputs are scaled as in training."
            )

    def kept(self) -> Kept:
        kept = self.sample.kept()
        if self.labels is None and self._pairs.y is not None:  # A dataset's length is known only now.
            given = batches.length_of(batches.sliceable(self._pairs.y))
            self.labels = self._checked_labels(max(given, self.sample.n_read))
        return kept if self.labels is None else kept._replace(said=self.labels[kept.places])

    def notes(self, n_kept: int) -> list[str]:
        notes, n_read, n_not_finite = list(self._notes), self.sample.n_read, self.sample.n_not_finite
        if n_not_finite:
            notes.append(f"{plural(n_not_finite, 'input')} of {self._name} gave NaN or infinity, and did not count.")
        if n_kept < n_read - n_not_finite:
            notes.append(f"Of the {n_read:,} inputs of {self._name}, a random {n_kept:,} were compared.")
        return notes

    def _checked_labels(self, count: int) -> Array | None:
        model_group = self._reader.model_group
        if self._pairs.y is None or model_group is None or not isinstance(model_group.task, tasks.Classify):
            return None
        return model_group.labels(self._pairs.y, count, self._labels_name)


def _result(reader: FeatureReader, test: _Set, train: _Set, names: Names, seed: int, *, complete: bool) -> Gaps:
    ours, theirs, has_classes = test.kept(), train.kept(), isinstance(reader.task, tasks.Classify)
    compared = SetComparison(ours, theirs, reader.widths, seed, has_classes=has_classes)
    are_tokens = shown.are_tokens(reader.structure, names)
    regions, points = compared.described(names, None if are_tokens else shown.table_of(theirs.inputs, names))
    points = points._replace(inputs=[shown.drawable(row, names, are_tokens=are_tokens) for row in points.inputs])
    notes = [*test.notes(len(ours.places)), *train.notes(len(theirs.places))]
    if unseen := [class_name(number, names) for number in compared.unseen_classes()]:
        notes.insert(0, f"No test is of class {some(unseen)}, though with so few inputs that can be chance.")
    if has_classes and test.labels is None and (regions or unseen):
        notes.append("An input's class is the one that the model gives it.")
    if reader.model_group is None:
        notes.append(f"The model's outputs could not be read, so no class is named. Try {option('output')}.")
    settings = {
        "model": reader.runner.name,
        "layers": [group.key for group in reader.layout.groups],
        "neurons": reader.layout.neurons,
        "task": reader.task and reader.task.name,
        "output": reader.runner.output,
        "has_preprocess": reader.runner.preprocess is not None,
        "has_labels": test.labels is not None,
        "seed": seed,
    }
    weights = fingerprints.weights(reader.model)
    locator = Locator(reader.layout, weights, compared.clusters, compared.found, compared.n_test, compared.n_train)
    return Gaps(
        regions, points, locator, names, settings, detectable=compared.detectable, notes=notes, complete=complete
    )
