"""The result of `dxnb.stress`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dxnb.core import display
from dxnb.core.domain import Domain
from dxnb.core.types import Array, frozen
from dxnb.evaluate import shown_inputs, stress_summary
from dxnb.evaluate.shown_inputs import Example
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Curve(NamedTuple):
    """Of one condition. All but `broken` have a row for each severity."""

    unit: str
    severities: Array
    n_right: Array
    n_right_by_class: Array
    errors: Array  # Empty but for a regressor.
    intervals: Array
    broken: Array


class StressData(NamedTuple):
    """All that was measured."""

    n_inputs: int
    curves: dict[str, Curve]
    class_sizes: Array
    class_names: list[str] | None
    examples: list[Example]  # For each condition, one input at each severity.
    domain: Domain | None


class Stress(WithSettings):
    """`dxnb.stress` makes one, and `dxnb.load` opens one. Its figures are dicts with an array for each condition.

    Attributes:
        severities: The condition's values in its own unit, from no change to its limit.
        accuracy: The share of the inputs that the model has right at each. Empty for a regressor without a tolerance.
        error: A regressor's mean absolute error at each. Empty for any other model.
        intervals: The 95% interval of each accuracy, or where there is none of each error, as (severities, 2).
        class_accuracy: As (severities, classes). NaN for a class with no inputs. Empty where there are no classes.
        broken: The indices of the inputs that are right unchanged, and wrong at the limit.
    """

    _kind = "stress"

    def __init__(self, data: StressData, settings: dict[str, Any], notes: Sequence[str], *, complete: bool) -> None:
        self._data, self._settings, self.notes, self.complete = data, settings, list(notes), complete
        self.n_inputs, curves = data.n_inputs, data.curves.items()
        has_verdicts = settings["task"].get("tolerance", 0) is not None
        sizes = np.where(data.class_sizes > 0, data.class_sizes, np.nan)
        self.severities = {name: frozen(it.severities) for name, it in curves}
        self.accuracy = {name: frozen(it.n_right / data.n_inputs) for name, it in curves if has_verdicts}
        self.error = {name: frozen(it.errors) for name, it in curves if len(it.errors)}
        self.intervals = {name: frozen(it.intervals) for name, it in curves}
        self.class_accuracy = {name: frozen(it.n_right_by_class / sizes) for name, it in curves if len(sizes)}
        self.broken = {name: frozen(it.broken) for name, it in curves}

    def plot(self) -> "Figure":
        """A matplotlib figure with each condition's curve, worst first, beside one input at each strength."""
        return display.figure(self._kind, self)

    def __repr__(self) -> str:
        return stress_summary.text(self)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        data, listed = self._data, []
        examples, arrays = shown_inputs.stored(data.examples)
        arrays["class_sizes"] = data.class_sizes
        for at, (name, it) in enumerate(data.curves.items()):
            listed.append({"name": name, "unit": it.unit, "n_levels": len(it.severities), "n_broken": len(it.broken)})
            own = {"severities": it.severities, "n_right": it.n_right, "n_right_by_class": it.n_right_by_class}
            own |= {"errors": it.errors, "intervals": it.intervals, "broken": it.broken.astype(np.int64)}
            arrays |= archive.inside(f"curves/{at}", own)
        header: dict[str, Any] = {
            "n_inputs": data.n_inputs,
            "n_classes": len(data.class_sizes),
            "class_names": data.class_names,
        }
        header |= {"curves": listed, "examples": examples, "domain": data.domain and data.domain._to_json()}
        return {**header, "settings": self._settings, "notes": self.notes, "complete": self.complete}, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        n_classes, is_regressor, curves = header["n_classes"], header["settings"]["task"]["name"] == "regress", {}
        for at, entry in enumerate(header["curves"]):
            array, n_levels = saved.within(f"curves/{at}").array, entry["n_levels"]
            curves[str(entry["name"])] = Curve(
                unit=str(entry["unit"]),
                severities=array("severities", np.float64, (n_levels,)),
                n_right=array("n_right", np.int64, (n_levels,)),
                n_right_by_class=array("n_right_by_class", np.int64, (n_levels, n_classes)),
                errors=array("errors", np.float64, (n_levels * is_regressor,)),
                intervals=array("intervals", np.float64, (n_levels, 2)),
                broken=array("broken", np.int64, (entry["n_broken"],)),
            )
        data = StressData(
            n_inputs=int(header["n_inputs"]),
            curves=curves,
            class_sizes=saved.array("class_sizes", np.int64, (n_classes,)),
            class_names=archive.names_for(header["class_names"], np.arange(n_classes)),
            examples=shown_inputs.restored(saved, header["examples"], n_models=1),
            domain=Domain(**header["domain"]) if header["domain"] else None,
        )
        if [it.group for it in data.examples] != [name for name, it in curves.items() for _ in it.severities]:
            raise ValueError("its examples do not match its curves")
        restored = cls(data, header["settings"], list(map(str, header["notes"])), complete=bool(header["complete"]))
        repr(restored)  # It reads the settings, so that damage to them shows now.
        return restored
