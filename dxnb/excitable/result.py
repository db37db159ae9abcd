"""The result of `dxnb.excite`: plain NumPy data that holds no model."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dxnb.core import checks, display
from dxnb.core.errors import Error
from dxnb.core.text import INCOMPLETE
from dxnb.core.types import Array, Nest, frozen
from dxnb.coverage.by_layer import ByLayer
from dxnb.excitable import summary
from dxnb.model.layout import Layout
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_ERRORS = {
    "path": "method='path' has no standard errors: its residual is no distance from the Shapley value. Pass 'sampled'.",
    "sweep": "method='sweep' has no standard errors, since it draws nothing at random. Pass 'sampled'.",
}
# The arrays' names in a file, in the order of `Figures`.
_ARRAYS = ("values", "stderr", "activations", "total", "is_settled", "losses", "labels", "predictions")


class Figures(NamedTuple):
    """Each has a row for every input."""

    values: Array  # (inputs, neurons)
    stderr: Array  # The same, or with no columns.
    activations: Array
    total: Array  # (inputs, layers)
    is_settled: Array
    losses: Array  # (inputs, 2): clean and perturbed.
    labels: Array
    predictions: Array  # (inputs, 2, …)


class Ranked(NamedTuple):
    """One neuron's row in a ranking."""

    layer: str
    neuron: int
    value: float  # The mean over the inputs.
    frequency: float  # The share of the inputs for which it is excitable.


def checked_threshold(threshold: object) -> float:
    if (checked := checks.number("threshold", threshold, least=0)) >= 1:
        raise Error(f"threshold={threshold} is a share of the layer's largest value. Pass less than 1, such as 0.5.")
    return checked


def is_excitable(values: Array, threshold: float) -> Array:
    """Of one layer."""
    return np.asarray(values > threshold * values.max(-1, keepdims=True).clip(0))


class Excitation(WithSettings):
    """Each neuron's share of the change in loss. `dxnb.excite` makes one, and `dxnb.load` opens one.

    `ex[rows]` is the same for some of the inputs: a place, a slice, a list of places or a flag for each.

    Attributes:
        values: For each layer's key, (inputs, neurons).
        total: For each layer, (inputs,): the part of `loss_change` that passes through it.
        stderr: Like `values`. Zeros for "exact", and none for "path" and "sweep".
        activations: Like `values`: each neuron's activation on the perturbed input.
        loss, loss_change: For each input, the clean loss and what the perturbation adds to it.
        labels, predictions, perturbed_predictions: For each input: classes, flags, or a regressor's values.
        perturbed: The perturbed inputs, if they were made from `eps`.
        notes: Whatever a reader should know.
    """

    _kind = "excitation"

    def __init__(
        self,
        layout: Layout,
        figures: Figures,
        perturbed: Nest | None,
        *,
        threshold: float,
        settings: dict[str, Any],
        notes: Sequence[str],
        class_names: list[str] | None,
        complete: bool,
    ) -> None:
        self._layout, self._settings, self._notes, self._class_names = layout, settings, list(notes), class_names
        self._figures = figures = Figures(*map(frozen, figures))
        self.threshold, self.complete = threshold, complete
        self.notes = [*notes, *([INCOMPLETE] if not complete else [])]
        self.n_inputs = len(figures.values)
        self.values, self.activations = self._by_layer(figures.values), self._by_layer(figures.activations)
        self.total = ByLayer(dict(zip(self.values, figures.total.T, strict=True)))
        errors = figures.stderr if figures.stderr.shape[1] else np.broadcast_to(0.0, figures.values.shape)
        why_none = _NO_ERRORS.get(settings["method"])
        self.stderr = ByLayer({}, why_none) if why_none else self._by_layer(errors)
        self.loss, self.loss_change = figures.losses[:, 0], frozen(np.diff(figures.losses)[:, 0])
        self.labels = figures.labels
        self.predictions, self.perturbed_predictions = figures.predictions[:, 0], figures.predictions[:, 1]
        self.perturbed = _mapped(frozen, perturbed)

    @functools.cached_property
    def excitable(self) -> Mapping[str, Array]:
        """Like `values`: is the value above `threshold` times the layer's largest for that input?"""
        return self._each(self.values, lambda values: is_excitable(values, self.threshold))

    @functools.cached_property
    def residual(self) -> Mapping[str, Array]:
        """Like `total`: the sum of the values, less that total. A sweep's total is that sum, so it has zeros."""
        return ByLayer({key: frozen(values.sum(1) - self.total[key]) for key, values in self.values.items()})

    @functools.cached_property
    def mean(self) -> Mapping[str, Array]:
        """For each layer, (neurons,): the mean value over the inputs."""
        return self._each(self.values, lambda values: values.mean(0))

    @functools.cached_property
    def frequency(self) -> Mapping[str, Array]:
        """For each layer, (neurons,): the share of the inputs for which each is excitable."""
        return self._each(self.excitable, lambda flags: flags.mean(0))

    def top(self, n: int = 10, *, layer: str | None = None) -> list[Ranked]:
        """The neurons of the highest mean value, as `(layer, neuron, value, frequency)`."""
        n, found = checks.count("n", n), []
        for key in self.values if layer is None else [layer]:
            mean, frequency = self.mean[key], self.frequency[key]
            best = np.argsort(-mean, kind="stable")[:n].tolist()
            found += [Ranked(key, index, float(mean[index]), float(frequency[index])) for index in best]
        return sorted(found, key=lambda ranked: -ranked.value)[:n]

    def by_class(self) -> dict[int, Self]:
        """For each class, the inputs that have it as their label."""
        if self._settings["task"] != "classify":
            raise Error(f"by_class is for classifiers, and the task is {self._settings['task']!r}. Use ex[flags].")
        return {label: self[self.labels == label] for label in np.unique(self.labels).tolist()}

    def with_threshold(self, threshold: float) -> Self:
        """The same values, with another bar for being excitable."""
        return self._copy(slice(None), checked_threshold(threshold))

    def __len__(self) -> int:
        return self.n_inputs

    def __getitem__(self, rows: Any) -> Self:
        try:
            places = np.atleast_1d(np.arange(self.n_inputs)[rows])
        except (IndexError, TypeError, ValueError):
            places = np.empty(0)
        if places.ndim != 1 or not len(places):
            fix = f"For a layer, write .values[{rows!r}]." if isinstance(rows, str) else "Pass places, or a flag each."
            raise Error(f"[{checks.brief(rows)}] chooses none of the {self.n_inputs:,} inputs. {fix}")
        return self._copy(places, self.threshold)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(self.n_inputs))

    def plot(self) -> "Figure":
        """A matplotlib figure of each neuron's mean value, and the highest of them."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        return summary.excitation_text(self)

    @functools.cached_property
    def _is_changed(self) -> Array:
        """For each input: does the perturbation change its class? A regressor has none."""
        differ = (self.predictions != self.perturbed_predictions).reshape(self.n_inputs, -1).any(1)
        return np.asarray(differ & (self._settings["task"] != "regress"))

    def _by_layer(self, flat: Array) -> Mapping[str, Array]:
        return ByLayer({group.key: flat[:, span] for group, span in self._layout.spans()})

    @staticmethod
    def _each(by_layer: Mapping[str, Array], make: Callable[[Array], Array]) -> Mapping[str, Array]:
        return ByLayer({key: frozen(make(part)) for key, part in by_layer.items()})

    def _copy(self, rows: Any, threshold: float) -> Self:
        return type(self)(
            self._layout,
            Figures(*(part[rows] for part in self._figures)),
            _mapped(lambda part: part[rows], self.perturbed),
            threshold=threshold,
            settings=self._settings,
            notes=self._notes,
            class_names=self._class_names,
            complete=self.complete,
        )

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(zip(_ARRAYS, self._figures, strict=True))

        def placed(part: Array) -> str:
            arrays[name := f"perturbed/{len(arrays) - len(_ARRAYS)}"] = part
            return name

        header = {
            "layout": self._layout.to_json(),
            "perturbed": _mapped(placed, self.perturbed),
            "arrays": archive.described(arrays),
            "threshold": self.threshold,
            "settings": self._settings,
            "notes": self._notes,
            "class_names": self._class_names,
            "complete": self.complete,
        }
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        def array(name: str) -> Array:
            return saved.as_described(name, header["arrays"][name])

        layout, figures = Layout.from_json(header["layout"]), Figures(*map(array, _ARRAYS))
        widths = figures.values.shape[1], figures.activations.shape[1], figures.stderr.shape[1] or layout.size
        if len({len(part) for part in figures}) > 1 or set(widths) != {layout.size} or not len(figures.values):
            raise ValueError("its arrays do not match its neurons")
        restored = cls(
            layout,
            figures,
            _mapped(array, header["perturbed"]),
            threshold=checked_threshold(header["threshold"]),
            settings=header["settings"],
            notes=[str(note) for note in header["notes"]],
            class_names=archive.names_for(header["class_names"], figures.predictions, figures.labels),
            complete=bool(header["complete"]),
        )
        repr(restored)  # It reads the settings and the names, so that damage to them shows now.
        return restored


def _mapped(change: Callable[[Any], Any], nest: Any) -> Any:
    """Without Keras, which a result does not import."""
    if isinstance(nest, Mapping):
        return {key: _mapped(change, part) for key, part in nest.items()}
    if isinstance(nest, list | tuple):
        return [_mapped(change, part) for part in nest]
    return None if nest is None else change(nest)
