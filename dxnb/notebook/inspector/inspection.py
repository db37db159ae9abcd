"""What the inspector is set to, and the passes through the model that this takes."""

import dataclasses
import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest
from dxnb.excitable.estimators import Shares
from dxnb.excitable.game import ActivationPair
from dxnb.excitable.result import Figures, checked_threshold, is_excitable
from dxnb.excitable.run import Batch, ExcitationRun
from dxnb.model.fingerprints import WeightWatch
from dxnb.model.layout import Layout
from dxnb.notebook.inspector.shares import first_layer

FULL = 20  # The slider's notch for the perturbation that the magic was given.
_MOST_KEPT, _MOST_KEPT_BYTES = 1000, 2**29


class Played(NamedTuple):
    """One input under one perturbation."""

    batch: Batch
    perturbed: Nest
    activation_pair: ActivationPair
    figures: Figures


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

    @property
    def span(self) -> slice:
        return list(self.layout.spans())[self.layer][1]

    @property
    def values(self) -> Array:
        return np.asarray(self.played.figures.values[0])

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

    def in_layer(self, flags: Array) -> Array:
        only = np.zeros_like(flags)
        only[self.span] = flags[self.span]
        return only


class Inspection:
    """The inspector's state in the kernel: the input, the perturbation and their Shapley values."""

    def __init__(self, excitation_run: ExcitationRun) -> None:
        self.excitation_run, self.lock = excitation_run, threading.RLock()
        self._kept: list[tuple[Batch, int]] = []  # For each input that can be chosen: its batch, and its row there.
        self._n_bytes = 0
        self.excitation = excitation = excitation_run.run(self._keep)
        self._weights = WeightWatch(excitation_run.runner.model)
        self._checksum = self._weights.checksum
        layout, count = excitation_run.game.layout, len(self._kept)
        broken = np.flatnonzero(excitation._is_changed[:count])
        first = int(broken[0] if len(broken) else excitation.loss_change[:count].argmax())
        self.look = Look(layout, first, FULL, self._played(first, FULL), first_layer(layout), excitation_run.threshold)

    @property
    def n_inputs(self) -> int:
        return len(self._kept)

    @property
    def notches(self) -> tuple[int, int]:
        """A made perturbation goes up to three times its eps. The user's own can be faded, unless it is tokens."""
        if perturber := self.excitation_run.perturber:
            return int(np.clip(np.ceil(FULL * perturber.least_scale - 1e-3), 1, FULL)), 3 * FULL
        return 0 if all(map(_is_fractional, nests.flatten(self._kept[0][0].pair.perturbed))) else FULL, FULL

    def batch_of(self, place: int) -> Batch:
        batch, row = self._kept[place]
        return batch.only(row)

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
                return {"input": place, "played": self._played(place, look.notch), "sampled": None, "picked": None}
            case "notch":
                return {"notch": value, "played": self._played(look.input, value), "sampled": None}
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
                sampler = dataclasses.replace(self.excitation_run.estimator, method="sampled")
                return {
                    "sampled": (look.layer, sampler.shares(look.played.activation_pair, look.layer, look.input, int))
                }
        return {checks.choice("name", name, ["resets", "compares"]): checks.flag(name, value)}

    def _keep(self, batch: Batch) -> None:
        if len(self._kept) < _MOST_KEPT and self._n_bytes < _MOST_KEPT_BYTES:
            self._kept += [(batch, row) for row in range(min(batch.pair.length, _MOST_KEPT - len(self._kept)))]
            self._n_bytes += sum(getattr(part, "nbytes", 0) for part in nests.flatten(batch.pair[1:3]))

    def _played(self, place: int, notch: int) -> Played:
        def faded(start: Array, end: Array) -> Array:
            return np.asarray(start + notch / FULL * (end - start), end.dtype)

        batch = self.batch_of(place)
        perturbed = self.excitation_run.perturbed(batch, notch / FULL)
        if self.excitation_run.perturber is None and notch != FULL:
            perturbed = nests.map_structure(faded, batch.pair.x, perturbed)
        activation_pair = self.excitation_run.activation_pair(batch, perturbed)
        return Played(batch, perturbed, activation_pair, self.excitation_run.figures(batch, activation_pair))


def _is_fractional(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind == "f"
