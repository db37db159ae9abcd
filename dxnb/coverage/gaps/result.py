"""The result of `dxnb.find_gaps`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from dxnb.core import checks, display
from dxnb.core.domain import Domain
from dxnb.core.text import INCOMPLETE, number, percent_of, plural, printable
from dxnb.coverage.gaps.data import GapMap, Locator
from dxnb.coverage.gaps.region import Region
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOO_COARSE = 0.25  # Where only a larger kind than this could show, finding none says little.
_MOST_LISTED = 10


class Names(NamedTuple):
    """What the inputs and the outputs are."""

    domain: Domain | None
    classes: list[str] | None
    columns: list[str] | None


class Gaps(WithSettings):
    """The kinds of training input that a test set lacks. `dxnb.find_gaps` makes one, and `dxnb.load` opens one.

    Attributes:
        regions: The kinds, worst first. Empty if none was found.
        n_test, n_train: How many inputs were compared.
        detectable: The least share of the training set that a kind with no test must have to be found. It is 1 where
            the sets are too small to find any.
    """

    _kind = "gaps"

    def __init__(
        self,
        regions: Sequence[Region],
        points: GapMap,
        locator: Locator,
        names: Names,
        settings: dict[str, Any],
        *,
        detectable: float,
        notes: Sequence[str],
        complete: bool,
    ) -> None:
        self.regions, self.detectable, self.notes, self.complete = list(regions), detectable, list(notes), complete
        self.n_test, self.n_train = int(locator.n_test.sum()), int(locator.n_train.sum())
        self._map, self._locator, self._names, self._settings = points, locator, names, settings

    def plot(self, *, most: int = 4) -> "Figure":
        """A matplotlib figure: a row of training inputs for each of the worst gaps, over a map of both sets."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        listed = [f"  {rank}. {it.summary}" for rank, it in enumerate(self.regions[:_MOST_LISTED], 1)]
        listed += [f"  And {len(self.regions) - _MOST_LISTED:,} more."] * (len(self.regions) > _MOST_LISTED)
        return "\n".join(map(printable, [self._title(), "", *listed, *[""] * bool(listed), *self._remarks()]))

    def _title(self) -> str:
        tests = plural(self.n_test, "test")
        if self.regions:
            joint = ":" if len(self.regions) == 1 else ". The worst:"
            return f"{plural(len(self.regions), 'gap')} in {tests}{joint} {self.regions[0]._clause()}"
        if self.detectable > _TOO_COARSE:
            return f"Too few inputs to tell what the tests lack: {tests} and {plural(self.n_train, 'training input')}"
        return f"No gap found in {tests}, against {plural(self.n_train, 'training input')}"

    def _reach(self) -> str:
        if self.detectable == 1:
            return "Even a large kind of input could be missing unnoticed."
        return f"A missing kind under {percent_of(self.detectable)} of the training set could go unnoticed."

    def _next_step(self, name: str = "gaps") -> str:
        """`name` is the variable that holds this result."""
        if self.regions:
            return (
                f"Add tests like the training inputs at {name}.regions[0].train_index. "
                f"dxnb.prioritize(model, pool, by={name}) finds them among unlabelled inputs."
            )
        more = f"more {'tests' if self.n_test <= self.n_train else 'training inputs'}"
        return f"Pass {more}." if self.detectable > _TOO_COARSE else f"To look for smaller gaps, pass {more}."

    def _small_print(self) -> list[str]:
        return [self._reach(), *self.notes, *[INCOMPLETE] * (not self.complete)]

    def _remarks(self) -> list[str]:
        return [self._next_step(), *self._small_print()]

    def _examples(self, rank: int) -> list[int]:
        """The points of the map that are typical training inputs of that region."""
        return list(self.regions[rank]._examples)

    def _caption(self, point: int) -> str:
        which = f"{'Test' if self._map.is_test[point] else 'Training input'} {self._map.index[point]:,}"
        said = self._map.said[point]
        if self._map.said.dtype.kind == "f":
            return f"{which}, output {number(said)}"
        return which if said < 0 else f"{which}, class {self._names.classes[said] if self._names.classes else said}"

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        (map_header, points), (locator_header, locator) = self._map.stored(), self._locator.stored()
        header = {
            "regions": [region._stored() for region in self.regions],
            "map": map_header,
            "locator": locator_header,
            "domain": self._names.domain and self._names.domain._to_json(),
            "class_names": self._names.classes,
            "feature_names": self._names.columns,
            "settings": self._settings,
            "detectable": self.detectable,
            "notes": self.notes,
            "complete": self.complete,
        }
        arrays = {f"regions/{rank}": region.train_index for rank, region in enumerate(self.regions)}
        return header, arrays | archive.inside("map", points) | archive.inside("locator", locator)

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        regions = [Region._restore(saved, f"regions/{rank}", it) for rank, it in enumerate(header["regions"])]
        points = GapMap.restore(saved.within("map"), header["map"])
        locator = Locator.restore(saved.within("locator"), header["locator"])
        are_points = all(0 <= point < len(points.inputs) for region in regions for point in region._examples)
        if not are_points or len(regions) != len(locator.found) or points.gap.max(initial=-1) >= len(regions):
            raise ValueError("its regions do not match its map")
        names = Names(
            header["domain"] and Domain(**header["domain"]),
            archive.names_for(header["class_names"], points.said),
            archive.names_for(header["feature_names"]),
        )
        restored = cls(
            regions,
            points,
            locator,
            names,
            dict(header["settings"]),
            detectable=float(header["detectable"]),
            notes=[str(note) for note in header["notes"]],
            complete=bool(header["complete"]),
        )
        repr(restored)  # It reads the figures, so that damage to them shows now.
        return restored
