"""The few inputs that a result keeps to show: images and audio clips as they are, and anything else in words."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dxnb.core import nests, shapes
from dxnb.core.domain import Domain
from dxnb.core.text import number
from dxnb.core.types import Array, Nest, frozen
from dxnb.data import batches
from dxnb.data.space import Space
from dxnb.store import archive

_LONGEST_TEXT, _MOST_COLUMNS = 2000, 12


class Example(NamedTuple):
    """One input, with its label and what the models say of it."""

    group: str  # Why it is shown: "worse", say, or the name of a condition.
    place: int
    label: str
    sayings: tuple[str, ...]
    is_wrong: tuple[bool, ...]
    shown: Array | str


@dataclasses.dataclass(frozen=True)
class InputDrawing:
    """Which part of an input is shown, and how."""

    domain: Domain | None
    pictured: int | None  # Among several arrays, the first that holds images or audio.
    columns: list[str] | None

    @classmethod
    def of(cls, x: Nest, domain: Domain | None) -> Self:
        parts = nests.flatten(x)
        if domain is not None and len(parts) == 1:
            Space.of(domain, tuple(parts[0].shape[1:]), np.dtype(np.float32))
        domain = domain if len(parts) == 1 else None
        pictured = next((at for at, part in enumerate(parts) if _is_pictured(part, domain)), None)
        names = list(domain.names) if domain and domain.names else None
        return cls(None if pictured is None else domain, pictured, batches.columns_of(x) or names)

    def shown(self, x: Nest, row: int) -> Array | str:
        one = batches.sliced(x, row, 1)
        if self.pictured is not None:
            return batches.as_array(nests.flatten(one)[self.pictured][0]).astype(np.float32)
        keys = sorted(one) if isinstance(one, dict) else None
        told = [self._told(part) for part in nests.flatten(one)]
        parts = [f"{key} = {it}" for key, it in zip(keys, told, strict=False)] if keys else told
        text = ", ".join(parts)
        return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"

    def _told(self, one: Any) -> str:
        if one is None or batches.is_irregular(one):
            return "…"
        values = batches.as_array(one.toarray() if hasattr(one, "toarray") else one).astype(object).ravel()
        cells = list(map(_cell, values[:_MOST_COLUMNS]))
        if self.columns:
            cells = [f"{name} = {cell}" for name, cell in zip(self.columns, cells, strict=False)]
        return ", ".join(cells) + (", …" if len(values) > _MOST_COLUMNS else "")


def _is_pictured(part: Any, domain: Domain | None) -> bool:
    if part is None or hasattr(part, "iloc") or hasattr(part, "tocsr") or batches.is_irregular(part):
        return False
    shape = tuple(part.shape[1:])
    is_sound = shapes.is_sound(shape) and (shape[0] > shapes.WIDEST_TABLE or bool(domain and domain.sample_rate))
    is_number = batches.as_array(batches.sliced(part, 0, 1)).dtype.kind in "biuf"
    return is_number and (is_sound or shapes.row_axis(shape) is not None)


def _cell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return number(value, 4) if isinstance(value, float | np.floating) else str(value)


def stored(examples: Sequence[Example]) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """For a header, and the arrays. Each has its own, since a dataset's inputs may differ in size."""
    listed, arrays = [], {}
    for at, (group, place, label, sayings, is_wrong, shown) in enumerate(examples):
        entry = {"group": group, "index": place, "label": label, "sayings": sayings, "is_wrong": is_wrong}
        if isinstance(shown, str):
            listed.append({**entry, "text": shown})
        else:
            listed.append({**entry, "shape": shown.shape})
            arrays[f"examples/{at}"] = shown
    return listed, arrays


def restored(saved: archive.Archive, listed: list[dict[str, Any]], n_models: int) -> list[Example]:
    examples = []
    for at, entry in enumerate(listed):
        if "text" in entry:
            shown: Array | str = str(entry["text"])
        else:
            shown = frozen(saved.array(f"examples/{at}", np.float32, tuple(entry["shape"])))
        sayings, is_wrong = tuple(map(str, entry["sayings"])), tuple(map(bool, entry["is_wrong"]))
        if not len(sayings) == len(is_wrong) == n_models:
            raise ValueError("an example's predictions do not match its models")
        group, place, label = str(entry["group"]), int(entry["index"]), str(entry["label"])
        examples.append(Example(group, place, label, sayings, is_wrong, shown))
    return examples
