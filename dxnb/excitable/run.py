"""An excitation under way: set it up, play each batch's games, and gather the result."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dxnb.core import checks, nests, progress
from dxnb.core.errors import Error, Interrupted, warn
from dxnb.core.types import Array, Nest
from dxnb.data import batches, order
from dxnb.data.pairs import Pair, Pairs, as_tensors
from dxnb.data.reader import Limit
from dxnb.data.space import Space
from dxnb.excitable import caveats, estimators, losses
from dxnb.excitable.estimators import Estimator
from dxnb.excitable.game import ActivationPair, Game
from dxnb.excitable.game_layers import select_layers
from dxnb.excitable.perturb import DIRECTIONS, Perturber
from dxnb.excitable.result import Excitation, Figures, checked_threshold
from dxnb.excitable.sweep import Sweep
from dxnb.model import fingerprints, selection, tasks
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import BACKWARD_COST, default_batch_size, default_row_count
from dxnb.model.group import make_group
from dxnb.model.layout import CONVENTIONS
from dxnb.model.runner import N_PROBED, check_alone, make_runners

_VALUES_ON_A_GPU = 2**30  # Of all layers' outputs in one pass of a sweep. It is halved where that does not fit.


class Batch(NamedTuple):
    """Some pairs of inputs, with their labels as the loss takes them and as they are shown."""

    pair: Pair
    targets: Array  # The labels as the loss takes them.
    labels: Array  # As a result shows them.

    def only(self, row: int, count: int = 1) -> "Batch":
        x, perturbed = (None if nest is None else batches.sliced(nest, row, count) for nest in self.pair[1:3])
        targets, labels = (part[row : row + count].copy() for part in (self.targets, self.labels))
        return Batch(Pair(self.pair.first + row, x, perturbed, None), targets, labels)


class ExcitationRun:
    """The arguments are those of `dxnb.excite`."""

    def __init__(
        self,
        model: Any,
        x: Any,
        y: Any,
        *,
        perturbed: Any,
        eps: Any,
        direction: str | None,
        domain: Any,
        method: str,
        threshold: float,
        layers: selection.Selection,
        neurons: str,
        loss: Any,
        permutations: int,
        max_points: int,
        steps: int,
        preprocess: Any,
        task: str | None,
        output: str | int | None,
        class_names: Sequence[str] | None,
        batch_size: int | None,
        max_batches: int | None,
        seed: int,
    ) -> None:
        method, self.threshold = checks.choice("method", method, estimators.METHODS), checked_threshold(threshold)
        neurons, layers = checks.choice("neurons", neurons, list(CONVENTIONS)), selection.settled(layers)
        if checks.count("permutations", permutations) % 2 or permutations < 4:
            raise Error(f"permutations={permutations} will not do: each goes with its reverse. Pass 4, 6, 8 or so on.")
        max_points, seed = checks.count("max_points", max_points), checks.count("seed", seed, least=0)
        batch_size, self.steps = checks.optional_count("batch_size", batch_size), checks.count("steps", steps)
        _check_perturbation(perturbed, eps=eps, direction=direction)
        self.class_names = tasks.class_names(class_names)

        runners, self._alive = make_runners(model, preprocess, output)
        check_alone(runners)
        self.runner = runner = runners[0]
        own_loss = losses.chosen(runner.backend, loss)
        self._pairs = Pairs(runner, x, perturbed, Limit(max_batches, batch_size), y)
        if y is None and not self._pairs.has_labels:
            raise Error("y=None, and a loss needs to know what is right. Pass the labels after the inputs.")
        sample = self._pairs.sample(N_PROBED)
        self.columns, self.perturber = batches.columns_of(x), None
        self.domain = domain  # With `perturbed` it only says how to show the inputs.
        if perturbed is not None and domain is not None:
            for part in nests.flatten(sample):
                Space.of(domain, tuple(part.shape[1:]), np.dtype(float), self.columns)
        if perturbed is None:
            runner.check_takes_floats(sample)
            ahead = self._pairs.seen_ahead(whole=domain is None)
            self.perturber = Perturber(runner, ahead, sample, eps, domain, direction or DIRECTIONS[0], seed)
            sample = self.perturber.admitted(sample, 0)
        structure = runner.structure_batch(sample := as_tensors(runner, sample))
        model_group = make_group(runners, sample, task, None, needs_gradient=False, needs_tolerance=False)
        model_group.task.check_names(self.class_names)
        self.notes = [*(self.perturber.notes if self.perturber else ()), *model_group.notes, *order.notes_on(x)]

        self.game = Game.of(select_layers(model_group, structure, sample, neurons, layers), own_loss)
        if method == "exact":
            estimators.check_exact(self.game.layout)
        y = None if y is None else model_group.head.labels(self._pairs.y)
        self._labels = None if y is None else self.game.loss.targets(y, self._pairs.count or _length(y))
        self.structure, self._sample, self._given_batch_size = structure, sample, batch_size
        n_rows = batch_size or default_row_count(structure)
        self.estimator = Estimator(self.game, method, n_rows, int(permutations), max_points, seed)
        self.weights = fingerprints.weights(runner.model)

    @functools.cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.game, self._sample)

    @property
    def is_sweep(self) -> bool:
        return self.estimator.method == "sweep"

    @property
    def _rows_of_a_sweep(self) -> int:
        """An eager framework pays in Python for each pass, so it takes several points at once. A graph does not."""
        backend = self.runner.backend
        if not backend.is_eager:
            return 0
        if backend.device_name() == "CPU":
            return self._given_batch_size or default_row_count(self.structure)
        return self._given_batch_size or min(1024, _VALUES_ON_A_GPU // self.structure.values_per_input)

    @property
    def _batch_size(self) -> int:
        cost = BACKWARD_COST * (2 if self.is_sweep else 1)  # A sweep holds two backward passes.
        size = self._given_batch_size or default_batch_size(self.structure, cost=cost)
        # One input can take seconds, and an interrupt keeps only whole batches.
        return min(8, size) if self.estimator.method in ("sampled", "exact") else size

    @property
    def task(self) -> tasks.Task:
        return self.game.players.model_group.task

    def run(self, keep: Callable[[Batch, ActivationPair], object] | None = None) -> Excitation:
        """`keep` is shown each batch that is done."""
        done: list[Figures] = []
        made: list[Nest] = []
        total = self._pairs.count and self._pairs.count * len(self.game.layout.groups)
        splitter = BatchSplitter()

        def play(whole: Batch, start: int, size: int) -> None:
            perturbed = self.perturbed(batch := whole.only(start, size))
            activation_pair = self.activation_pair(batch, perturbed)
            done.append(self.figures(batch, activation_pair, bar.update))
            if self.perturber is not None:
                made.append(perturbed)
            if keep:
                keep(batch, activation_pair)

        try:
            with progress.bar(
                f"Sharing out the loss on the {self.runner.backend.device_name()}", total, "games"
            ) as bar:
                for batch in self.batches(self._batch_size):
                    splitter.map(functools.partial(play, batch), batch.pair.length)
        except KeyboardInterrupt:
            done = done[: len(made)] if self.perturber else done
            raise Interrupted(self.result(done, made, complete=False) if done else None) from None
        result = self.result(done, made, complete=True)
        if not self.is_sweep and (unsettled := caveats.too_few_points(result._figures, self.estimator)):
            warn(unsettled)
        return result

    def perturbed(self, batch: Batch, scale: float = 1) -> Nest:
        if self.perturber is None:
            return batch.pair.perturbed
        return self.perturber.perturbed(self.game, batch.pair, batch.targets, scale)

    def activation_pair(self, batch: Batch, perturbed: Nest) -> ActivationPair:
        x, perturbed = as_tensors(self.runner, batch.pair.x), as_tensors(self.runner, perturbed, "perturbed")
        activation_pair = self.game.activation_pair(x, perturbed, batch.targets)
        for name, seen in (("x", activation_pair.clean), ("perturbed", activation_pair.perturbed)):
            if len(unsound := np.flatnonzero(~np.isfinite(seen.loss) | np.isnan(seen.means).any(1))):
                place = batch.pair.first + unsound[0]
                raise Error(
                    f"{name} gives NaN or infinity in the model or its loss, for input {place:,}. "
                    "Check the scale of the inputs, and the weights."
                )
        return activation_pair

    def figures(self, batch: Batch, activation_pair: ActivationPair, tick: Callable[[int], object] = int) -> Figures:
        layers = range(len(self.game.layout.groups))
        if self.is_sweep:
            shares = self.sweep.shares(activation_pair, self.steps, self._rows_of_a_sweep)
            tick(len(activation_pair) * len(layers))
        else:
            shares = [self.estimator.shares(activation_pair, layer, batch.pair.first, tick) for layer in layers]
        outputs = np.stack([activation_pair.clean.outputs, activation_pair.perturbed.outputs], 1)
        return Figures(
            values=np.hstack([part.values for part in shares]),
            stderr=np.hstack([part.stderr[:, : None if self.estimator.method == "sampled" else 0] for part in shares]),
            activations=np.asarray(activation_pair.perturbed.means),
            total=np.column_stack([part.total for part in shares]),
            is_settled=np.column_stack([part.is_settled for part in shares]),
            losses=np.column_stack([activation_pair.clean.loss, activation_pair.perturbed.loss]),
            labels=batch.labels,
            predictions=self.task.predictions(outputs),
        )

    def result(self, done: list[Figures], made: list[Nest], *, complete: bool) -> Excitation:
        estimator, perturber = self.estimator, self.perturber
        figures = Figures(*map(np.concatenate, zip(*done, strict=True)))
        sizes = [size.tolist() for size in perturber.eps.values()] if perturber else []
        settings = {
            "method": estimator.method,
            "permutations": estimator.permutations if estimator.method == "sampled" else None,
            "max_points": estimator.max_points if estimator.method == "path" else None,
            "eps": sizes[0] if len(sizes) == 1 else sizes or None,
            "direction": perturber and perturber.direction,
            "domains": perturber and [domain._to_json() for domain in perturber.domains.values()],
            "loss": self.game.loss.name,
            "task": self.task.name,
            "output": self.runner.output,
            "preprocessed": self.runner.preprocess is not None,
            "seed": estimator.seed,
            "weights": self.weights,
        }
        if self.is_sweep:
            settings["steps"] = self.steps
        return Excitation(
            self.game.layout,
            figures,
            _joined(made),
            threshold=self.threshold,
            settings=json.loads(json.dumps(settings)),  # As they will be when loaded.
            notes=[*self.notes, *caveats.on(figures, estimator, self.steps)],
            class_names=self.class_names,
            complete=complete,
        )

    def batches(self, size: int) -> Iterator[Batch]:
        end = 0
        for pair in self._pairs.read(size):
            end = pair.first + pair.length
            if self._labels is None:
                targets, labels = self.game.loss.targets(self.game.players.model_group.head.labels(pair.y), pair.length)
            else:
                targets, labels = (part[pair.first : end] for part in self._labels)
                if len(targets) < pair.length:
                    raise Error(f"y has {len(self._labels[0]):,} labels, and x more inputs. Pass a label for each.")
            yield Batch(
                pair._replace(x=self.perturber.admitted(pair.x, pair.first)) if self.perturber else pair,
                targets,
                labels,
            )
        if self._labels and end < len(self._labels[0]):
            raise Error(f"y has {len(self._labels[0]):,} labels, and x {end:,} inputs. Pass a label for each.")


def _check_perturbation(perturbed: Any, **making: Any) -> None:
    if making["direction"] is not None:
        checks.choice("direction", making["direction"], DIRECTIONS)
    for name, value in making.items():
        if perturbed is not None and value is not None:
            raise Error(
                f"{name}={checks.brief(value)} is for making a perturbation, and perturbed= gives one. Leave one out."
            )


def _length(y: Any) -> int:
    return len(y) if hasattr(y, "__len__") and getattr(y, "shape", None) != () else 1


def _joined(made: list[Nest]) -> Nest | None:
    """None if the batches are not plain arrays of one shape."""
    parts = [nests.flatten(nest) for nest in made]
    if not parts or not all(isinstance(part, np.ndarray) and part.dtype.kind in "fiub" for part in parts[0]):
        return None
    if len({repr([part.shape[1:] for part in batch]) for batch in parts}) > 1:
        return None
    return nests.pack_as(made[0], [np.concatenate(column) for column in zip(*parts, strict=True)])
