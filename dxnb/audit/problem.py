"""One thing that is wrong with a model or its data, with the inputs that show it."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np

from dxnb.core import checks
from dxnb.core.text import printable
from dxnb.core.types import Array, frozen
from dxnb.store import archive

Severity: TypeAlias = Literal["serious", "notable"]
Among: TypeAlias = Literal["test", "train"]
View: TypeAlias = Literal["coverage", "stepper", "inspector"]

# What each kind of check asks, for a reader who does not know its name.
QUESTIONS = {
    "shortcut": "Does the model rely on a mark that gives the answer away?",
    "leak": "Do the tests repeat training inputs?",
    "regression": "Is it worse than the earlier version?",
    "wrong_labels": "Are training labels wrong?",
    "gap": "Do the tests leave out a kind of training input?",
    "weak_slice": "Does it fail much more often on one group of inputs?",
    "drift": "Are the tests unlike what it was trained on?",
    "fragile": "Do small everyday changes break it?",
    "overconfident": "Is it surer than it should be?",
    "dead_neurons": "Is part of the network unused?",
}


class ShownInput(NamedTuple):
    """An input that a result keeps to show. Those of one group make a row, and the columns of equal rows line up."""

    group: str  # The row's heading, such as "The same, blurred".
    among: Among
    place: int
    label: str  # Empty where there is none.
    said: str  # What the model says of it. Empty where that is beside the point.
    is_wrong: bool
    shown: Array | str  # A picture or a sound as float32 in raw units, and anything else in words.
    box: tuple[int, int, int, int] | None = None  # A part to outline: top, left, height and width.

    @property
    def caption(self) -> list[str]:
        """Its lines."""
        which = f"{'Test' if self.among == 'test' else 'Training input'} {self.place:,}"
        return [which, *[f"label: {self.label}"] * bool(self.label), *[f"model: {self.said}"] * bool(self.said)]


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem:
    """One finding of `dxnb.scan`.

    Attributes:
        kind: The check that found it, such as "leak".
        severity: "serious" if it is large enough to change a decision to ship, and otherwise "notable".
        title: What is wrong, in a few words.
        summary: The same in a sentence, with its numbers.
        advice: What to do about it.
        index: The places of the inputs that show it, the plainest first.
        among: "test" if those are places in `x_test`, and "train" if in the training inputs.
        code: Python that looks into it further. It uses the variables that were passed to `scan`.
        details: The test, and the size at which it is serious.
        subject: What it is about, such as "class 7". Empty where a check finds one problem at most.
    """

    kind: str
    severity: Severity
    title: str
    summary: str
    advice: str
    index: Array
    among: Among = "test"
    code: str
    details: tuple[str, ...] = ()
    subject: str = ""
    _shown: tuple[ShownInput, ...] = ()
    _view: View = "inspector"  # The one that suits its inputs best.

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", frozen(self.index, np.int64))
        object.__setattr__(self, "details", tuple(self.details))
        object.__setattr__(self, "_shown", tuple(self._shown))

    @property
    def name(self) -> str:
        """What `check(accept=)` knows it by: "leak", or "weak_slice:class 7"."""
        return f"{self.kind}:{self.subject}" if self.subject else self.kind

    def __repr__(self) -> str:
        return printable(f"<Problem, {self.severity}, {self.name}: {self.summary}>")

    def _to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "subject": self.subject,
            "title": self.title,
            "summary": self.summary,
            "advice": self.advice,
            "among": self.among,
            "code": self.code,
            "details": list(self.details),
        }

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        listed, arrays = stored_inputs(self._shown)
        header = {**self._to_json(), "n_inputs": len(self.index), "shown": listed, "view": self._view}
        return header, {"index": self.index, **arrays}

    @classmethod
    def _restore(cls, saved: archive.Archive, header: Mapping[str, Any]) -> Self:
        return cls(
            kind=_one_of(header["kind"], QUESTIONS),
            severity=_one_of(header["severity"], get_args(Severity)),
            title=str(header["title"]),
            summary=str(header["summary"]),
            advice=str(header["advice"]),
            index=saved.array("index", np.int64, (header["n_inputs"],)),
            among=_one_of(header["among"], get_args(Among)),
            code=str(header["code"]),
            details=tuple(map(str, header["details"])),
            subject=str(header["subject"]),
            _shown=restored_inputs(saved, header["shown"]),
            _view=_one_of(header["view"], get_args(View)),
        )


def quoted(name: str) -> str:
    """A class or a column within a sentence, where a word of the user's could pass for part of it."""
    return name if name.replace(".", "", 1).isdecimal() else f'"{name}"'


def by_group(inputs: Iterable[ShownInput]) -> dict[str, list[ShownInput]]:
    """The rows to draw, by their headings."""
    rows: dict[str, list[ShownInput]] = {}
    for each in inputs:
        rows.setdefault(each.group, []).append(each)
    return rows


def stored_inputs(inputs: Iterable[ShownInput]) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    listed, arrays = [], {}
    for at, it in enumerate(inputs):
        entry: dict[str, Any] = {"group": it.group, "among": it.among, "index": int(it.place), "label": it.label}
        entry |= {"said": it.said, "is_wrong": bool(it.is_wrong), "box": it.box and list(map(int, it.box))}
        if isinstance(it.shown, str):
            listed.append({**entry, "text": it.shown})
        else:
            listed.append({**entry, "shape": it.shown.shape})
            arrays[f"shown/{at}"] = it.shown
    return listed, arrays


def restored_inputs(saved: archive.Archive, listed: list[dict[str, Any]]) -> tuple[ShownInput, ...]:
    inputs = []
    for at, entry in enumerate(listed):
        if "text" in entry:
            shown: Array | str = str(entry["text"])
        else:
            shown = frozen(saved.array(f"shown/{at}", np.float32, tuple(entry["shape"])))
        box = None
        if entry["box"] is not None:
            top, left, height, width = map(int, entry["box"])
            box = top, left, height, width
        which = str(entry["group"]), _one_of(entry["among"], get_args(Among)), int(entry["index"])
        inputs.append(ShownInput(*which, str(entry["label"]), str(entry["said"]), bool(entry["is_wrong"]), shown, box))
    return tuple(inputs)


def _one_of(value: Any, known: Iterable[str]) -> Any:
    if value not in list(known):
        raise ValueError(f"it holds the unknown name {checks.brief(value)}")
    return value
