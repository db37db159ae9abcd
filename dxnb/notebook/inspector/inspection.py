"""What the inspector is set to, and the passes through the model that this takes."""

import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.data.pairs import as_tensors
from dxnb.excitable.estimators import Shares
from dxnb.excitable.game import ActivationPair
from dxnb.excitable.result import Figures, checked_threshold, is_excitable
from dxnb.excitable.run import Batch, ExcitationRun
from dxnb.generate.suite import Suite
from dxnb.model.fingerprints import WeightWatch
from dxnb.model.layout import Layout
from dxnb.notebook.inspector.findings import Findings
from dxnb.notebook.inspector.neuron_maps import NeuronMaps
from dxnb.notebook.inspector.shares import first_layer

FULL = 20  # The slider's notch for the perturbation that the magic was given.
_NO_ESTIMATES: dict[str, Any] = {"sampled": None, "refined": {}}
_MOST_KEPT, _MOST_KEPT_BYTES, _MOST_KEPT_MAPS = 1000, 2**29, 64
# Beyond so many layers, or so many activations times layers, `path` would keep the user waiting at every move.
_MOST_PATH_LAYERS, _MOST_PATH_WORK = 12, 10**7


class Played(NamedTuple):
    """One input under one perturbation."""

    batch: Batch
    perturbed: Nest
    activation_pair: ActivationPair
    figures: Figures
    relative_changes: Array  # For each layer.


@dataclasses.dataclass(frozen=True)
class Look:
    """Replaced whole by each command, so that one which fails changes nothing."""

    layout: Layout
    input: int
    notch: int
    played: Played
    layer: int
    threshold: float
    neuron: int | None = None  # The one inspected, as a flat index.
    picked: frozenset[int] | None = None  # None: the layer's excitable neurons, whichever they are.
    resets: bool = False
    compares: bool = False
    sampled: tuple[int, Shares] | None = None  # A layer and its sampled values.
    refined: Mapping[int, Shares] = dataclasses.field(default_factory=dict)  # By layer: `path`'s values, after a sweep.

    @property
    def span(self) -> slice:
        return list(self.layout.spans())[self.layer][1]

    @functools.cached_property
    def values(self) -> Array:
        values, spans = np.array(self.played.figures.values[0]), [span for _, span in self.layout.spans()]
        for layer, shares in self.refined.items():
            values[spans[layer]] = shares.values[0]
        return values

    @property
    def is_settled(self) -> bool:
        """Do the current layer's values add up?"""
        if self.layer in self.refined:
            return bool(self.refined[self.layer].is_settled[0])
        return bool(self.played.figures.is_settled[0, self.layer])

    @property
    def activations(self) -> Array:
        return np.asarray(self.played.figures.activations[0])

    @functools.cached_property
    def excitable(self) -> Array:
        return np.concatenate([is_excitable(self.values[span], self.threshold) for _, span in self.layout.spans()])

    @functools.cached_property
    def most_active(self) -> Array:
        """In each layer, as many as are excitable there."""
        flags = np.zeros(self.layout.size, bool)
        for _, span in self.layout.spans():
            flags[span][np.argsort(-self.activations[span], kind="stable")[: self.excitable[span].sum()]] = True
        return flags

    @property
    def chosen(self) -> Array:
        if self.picked is None:
            return self.in_layer(self.excitable)
        return np.isin(np.arange(self.layout.size), list(self.picked))

    def map_in(self, output: Any, neuron: int) -> Array:
        """A neuron's part of its layer's output for one input, with at most two axes."""
        (layer, index), values = self.layout.place_of(neuron), np.atleast_1d(np.asarray(output[0], float))
        if self.layout.neurons == "element":
            return np.asarray(values.flat[index])
        values = np.asarray(values.take(index, self.layout.groups[layer].channel_axis))
        return np.asarray(values.mean(tuple(range(max(0, values.ndim - 2)))))

    def in_layer(self, flags: Array) -> Array:
        only = np.zeros_like(flags)
        only[self.span] = flags[self.span]
        return only


class Inspection:
    """The inspector's state in the kernel: the input, the perturbation and their Shapley values."""

    def __init__(
        self,
        excitation_run: ExcitationRun,
        preprocess: Any = None,
        findings: Findings | None = None,
        *,
        may_sweep: bool = False,
    ) -> None:
        """`preprocess` is the user's own. With `may_sweep`, a deep model is swept, whatever the run's method."""
        if may_sweep and _is_deep(excitation_run):
            excitation_run.estimator = dataclasses.replace(excitation_run.estimator, method="sweep")
        self.excitation_run, self.findings, self.lock = excitation_run, findings, threading.RLock()
        self._clean_means: list[Array] = []
        self._kept: list[tuple[Batch, int]] = []  # For each input that can be chosen: its batch, and its row there.
        self._n_bytes = 0
        self.excitation = excitation = excitation_run.run(self._keep)
        self.neuron_maps = NeuronMaps(excitation_run, preprocess, findings.space.encoding if findings else None)
        self.clean_map = functools.lru_cache(_MOST_KEPT_MAPS)(self._clean_map)
        self._weights = WeightWatch(excitation_run.runner.model)
        self._checksum = self._weights.checksum
        layout, count = excitation_run.game.layout, len(self._kept)
        broken = np.flatnonzero(excitation._is_changed[:count])
        first = int(broken[0] if len(broken) else excitation.loss_change[:count].argmax())
        played = self._played(first, FULL)
        self.look = Look(layout, first, FULL, played, first_layer(layout, played.figures), excitation_run.threshold)

    @classmethod
    def of_suite(cls, model: Any, suite: Suite, labels: Any = None, *, may_sweep: bool = True, **options: Any) -> Self:
        """The options are those of `dxnb.excite`."""
        findings = Findings(suite)
        begun = findings.excitation_run(model, labels, options)
        return cls(begun, options.get("preprocess"), findings, may_sweep=may_sweep and "method" not in options)

    @property
    def n_inputs(self) -> int:
        return len(self._kept)

    @property
    def notches(self) -> tuple[int, int]:
        """A made perturbation goes up to three times its eps. The user's own can be faded, unless it is tokens."""
        if perturber := self.excitation_run.perturber:
            return int(np.clip(np.ceil(FULL * perturber.least_scale - 1e-3), 1, FULL)), 3 * FULL
        if self.findings and not self.findings.can_be_scaled:
            return FULL, FULL
        return 0 if all(map(_is_fractional, nests.flatten(self._kept[0][0].pair.perturbed))) else FULL, FULL

    def batch_of(self, place: int) -> Batch:
        batch, row = self._kept[place]
        return batch.only(row)

    def clean_activations(self, neuron: int) -> Array:
        """For each input that can be chosen."""
        return np.concatenate([means[:, neuron] for means in self._clean_means])[: self.n_inputs]

    def _clean_map(self, place: int, neuron: int) -> Array:
        batch, run = self.batch_of(place), self.excitation_run
        recording = run.game.record(as_tensors(run.runner, batch.pair.x), batch.targets)
        return self.look.map_in(recording.activations[self.look.layout.place_of(neuron)[0]][0], neuron)

    def outputs_with_reset(self, chosen: Array) -> Array:
        activation_pair = self.look.played.activation_pair
        return np.asarray(
            self.excitation_run.game.reset(activation_pair.perturbed_x, activation_pair.clean, chosen[None])[1][0]
        )

    def change(self, name: str, value: Any) -> None:
        self._weights.changed()
        if self._weights.checksum != self._checksum:
            raise Error(f"The weights of {self.look.layout.model_name} have changed. Run this cell again.")
        self.look = dataclasses.replace(self.look, **self._changes(name, value))

    def _changes(self, name: str, value: Any) -> dict[str, Any]:
        look = self.look
        match name:
            case "input":
                place = checks.count("input", value, least=0) % self.n_inputs
                return {"input": place, "played": self._played(place, look.notch), "picked": None, **_NO_ESTIMATES}
            case "notch":
                return {"notch": value, "played": self._played(look.input, value), **_NO_ESTIMATES}
            case "threshold":
                return {"threshold": checked_threshold(value)}
            case "layer":
                return {"layer": value}
            case "neuron":
                return {"neuron": value, "layer": look.layout.place_of(value)[0]}
            case "toggle":
                return {"picked": frozenset(np.flatnonzero(look.chosen).tolist()) ^ {value}}
            case "choose":
                active = frozenset(np.flatnonzero(look.in_layer(look.most_active)).tolist())
                return {"picked": {"excitable": None, "active": active}[value], "resets": True}
            case "sample":
                return {"sampled": (look.layer, self._estimated("sampled"))}
            case "refine":
                return {"refined": {**look.refined, look.layer: self._estimated("path")}}
        return {checks.choice("name", name, ["resets", "compares"]): checks.flag(name, value)}

    def _estimated(self, method: str) -> Shares:
        estimator, look = dataclasses.replace(self.excitation_run.estimator, method=method), self.look
        return estimator.shares(look.played.activation_pair, look.layer, look.input, int)

    def _keep(self, batch: Batch, activation_pair: ActivationPair) -> None:
        if len(self._kept) < _MOST_KEPT and self._n_bytes < _MOST_KEPT_BYTES:
            self._clean_means.append(np.asarray(activation_pair.clean.means))
            self._kept += [(batch, row) for row in range(min(batch.pair.length, _MOST_KEPT - len(self._kept)))]
            self._n_bytes += sum(getattr(part, "nbytes", 0) for part in nests.flatten(batch.pair[1:3]))

    def _played(self, place: int, notch: int) -> Played:
        def faded(start: Array, end: Array) -> Array:
            return np.asarray(start + notch / FULL * (end - start), end.dtype)

        batch = self.batch_of(place)
        perturbed = self.excitation_run.perturbed(batch, notch / FULL)
        if self.excitation_run.perturber is None and notch != FULL:
            scaled = self.findings and self.findings.scaled(place, notch / FULL)
            perturbed = nests.map_structure(faded, batch.pair.x, perturbed) if scaled is None else scaled
        activation_pair = self.excitation_run.activation_pair(batch, perturbed)
        if self.excitation_run.is_sweep and notch == FULL:  # It has been swept already, which took seconds.
            figures = self.excitation[place]._figures
        else:
            figures = self.excitation_run.figures(batch, activation_pair)
        changes = self.excitation_run.game.relative_changes(activation_pair)[0]
        return Played(batch, perturbed, activation_pair, figures, changes)


def _is_deep(excitation_run: ExcitationRun) -> bool:
    """A sweep cannot pass through Python on the way to the model."""
    n_layers = len(excitation_run.game.layout.groups)
    is_slow = n_layers > _MOST_PATH_LAYERS or n_layers * excitation_run.structure.values_per_input > _MOST_PATH_WORK
    return is_slow and n_layers > 2 and not excitation_run.runner.is_eager


def _is_fractional(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind == "f"
