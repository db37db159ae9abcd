"""The result of `dxnb.explain`: plain NumPy data that holds no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import checks, display
from dxnb.core.domain import Domain
from dxnb.core.text import INCOMPLETE
from dxnb.core.types import Array, frozen
from dxnb.data.space import Space
from dxnb.excitable.explanation import summary
from dxnb.excitable.explanation.source import FORMS, VALUES, WORDS, Part
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explanation(WithSettings):
    """What each part of an input adds to a target. `dxnb.explain` makes one, and `dxnb.load` opens one.

    Attributes:
        maps: Shaped like `x`, and in a list or dict if that was. For sentences, (inputs, words), padded with zeros.
        words: For sentences, each one's words. Otherwise None.
        targets: For each input, the class, output or neuron that was explained.
        values, baseline_values: For each input, the target's value there and on the baseline.
        residual: For each input, the sum of its map, less the difference of those two.
        notes: Whatever a reader should know.
        complete: False after an interrupt.
    """

    _kind = "explanation"

    def __init__(
        self,
        parts: Sequence[Part],
        maps: Sequence[Array],
        targets: Array,
        values: Array,
        *,
        domain: Domain | None,
        columns: list[str] | None,
        class_names: list[str] | None,
        settings: dict[str, Any],
        notes: Sequence[str],
        complete: bool,
    ) -> None:
        self._parts, self._maps, self._values = list(parts), list(map(frozen, maps)), frozen(values)
        self._domain, self._columns, self._class_names, self._settings = domain, columns, class_names, settings
        self._notes, self.complete, self.targets = list(notes), complete, frozen(targets)
        self._spaces = list(map(self._space, self._parts))
        by_name = {part.name: own for part, own in zip(parts, self._maps, strict=True)}
        self.maps: Any = {"array": self._maps[0], "list": list(self._maps), "dict": by_name}[settings["container"]]
        self.words = parts[0].texts[: len(targets)] if parts[0].form == WORDS and parts[0].texts else None
        self.baseline_values, self.values = self._values.T
        totals = sum(own.sum(tuple(range(1, own.ndim)), np.float64) for own in self._maps)
        self.residual = frozen(totals - (self.values - self.baseline_values))
        self.notes = [*notes, *([] if complete else [INCOMPLETE])]

    def __len__(self) -> int:
        return len(self.targets)

    def plot(self, *, most: int = 8) -> "Figure":
        """A matplotlib figure of the first inputs, up to 16, each with its map."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        return summary.text(self)

    def _space(self, part: Part) -> Space | None:
        """Without a domain, or among several arrays, the range of those that are shown stands in."""
        if part.form != VALUES or (shown := part.shown) is None:
            return None
        domain, shape = self._domain, shown.shape[1:] or (1,)
        if domain is None or len(self._parts) > 1:
            low, high = min(0, float(np.nanmin(shown))), float(np.nanmax(shown))
            domain = Domain(low, max(high, 1) if low == 0 else max(high, 0))
        return Space.of(domain, shape, np.dtype(float), self._columns)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"targets": self.targets, "values": self._values}
        for place, (part, own) in enumerate(zip(self._parts, self._maps, strict=True)):
            arrays |= {f"maps/{place}": own, **({} if part.shown is None else {f"shown/{place}": part.shown})}
        header = {
            "parts": [{"name": part.name, "form": part.form, "texts": part.texts} for part in self._parts],
            "arrays": archive.described(arrays),
            "domain": self._domain and self._domain._to_json(),
            "columns": self._columns,
            "class_names": self._class_names,
            "settings": self._settings,
            "notes": self._notes,
            "complete": self.complete,
        }
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        def array(name: str) -> Array:
            return saved.as_described(name, header["arrays"][name])

        parts, maps, targets = [], [], array("targets")
        for place, part in enumerate(header["parts"]):
            maps.append(own := array(f"maps/{place}"))
            shown = array(f"shown/{place}") if part["form"] == VALUES else None
            texts = None if shown is not None else [[str(text) for text in row] for row in part["texts"]]
            fits = shown.shape[1:] == own.shape[1:] if shown is not None else max(map(len, texts or [])) <= own.shape[1]
            if part["form"] not in FORMS or len(own) != len(targets) or not fits:
                raise ValueError("its maps do not match its inputs")
            parts.append(Part(str(part["name"]), part["form"], shown, texts))
        restored = cls(
            parts,
            maps,
            targets,
            saved.array("values", np.float64, (len(targets), 2)),
            domain=header["domain"] and Domain(**header["domain"]),
            columns=archive.names_for(header["columns"]),
            class_names=archive.names_for(header["class_names"]),
            settings=header["settings"],
            notes=[str(note) for note in header["notes"]],
            complete=bool(header["complete"]),
        )
        repr(restored)  # It reads the settings and the names, so that damage to them shows now.
        return restored
