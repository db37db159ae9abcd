"""One shortcut, with its proof."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from dxnb.core.types import Array, frozen
from dxnb.data.space import Space
from dxnb.excitable.shortcuts.grid import Box, Grid
from dxnb.store import archive


class Evidence(NamedTuple):
    """What is shown of a shortcut. The arrays have a row for each of a few inputs."""

    n_hosts: int
    n_in_other_classes: int  # The training inputs that carry the part and have another label.
    is_mark: bool
    carriers: Array  # The first of `train_index`.
    hosts: Array  # Some that flipped.
    host_labels: Array
    pasted: Array


@dataclasses.dataclass(frozen=True, eq=False)
class Shortcut:
    """A small part of the input that decides a class by itself.

    Attributes:
        label: The class.
        box: `(top, left, height, width)`, in pixels. An audio clip or a table's row is one row high.
        column: For a table, the column's name.
        flip_rate: The share of other classes' inputs that the model takes for this class once the part is pasted in.
        control_rate: The same, where what is pasted comes from an input of another class.
        train_index: The training inputs of this class that carry the part.
    """

    label: int
    box: Box
    column: str | None
    flip_rate: float
    control_rate: float
    train_index: Array = dataclasses.field(repr=False)
    _evidence: Evidence = dataclasses.field(repr=False)

    def __post_init__(self) -> None:
        frozen(self.train_index)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        shown = self._evidence
        arrays = {
            "train_index": self.train_index,
            "carriers": shown.carriers,
            "hosts": shown.hosts,
            "host_labels": shown.host_labels,
            "pasted": shown.pasted,
        }
        header = {
            "label": self.label,
            "box": list(self.box),
            "flip_rate": self.flip_rate,
            "control_rate": self.control_rate,
            "n_hosts": shown.n_hosts,
            "n_in_other_classes": shown.n_in_other_classes,
            "is_mark": shown.is_mark,
            "arrays": archive.described(arrays),
        }
        return header, arrays

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any], space: Space) -> Self:
        def array(name: str) -> Array:
            return saved.as_described(name, header["arrays"][name])

        box, (carriers, hosts, pasted) = Box(*map(int, header["box"])), map(array, ("carriers", "hosts", "pasted"))
        if not Grid.of(space).holds(box) or {it.shape[1:] for it in (carriers, hosts, pasted)} != {space.shape}:
            raise ValueError("a shortcut does not match its inputs")
        labels = saved.array("host_labels", np.int64, (len(pasted),))
        counts = int(header["n_hosts"]), int(header["n_in_other_classes"])
        evidence = Evidence(*counts, bool(header["is_mark"]), carriers, hosts, labels, pasted)
        column = space.column_names[box.left] if space.is_table else None
        rates = float(header["flip_rate"]), float(header["control_rate"])
        return cls(int(header["label"]), box, column, *rates, array("train_index"), evidence)
