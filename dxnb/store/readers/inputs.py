"""What was asked of the reader, and what it gives."""

import dataclasses
import unicodedata
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error

Shape: TypeAlias = tuple[int | None, ...]
TEXT_OPTIONS = ("decimal", "header", "encoding")


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inputs:
    """Inputs that `dxnb.read` has read.

    Attributes:
        x: What a model takes: an array, a dict of arrays, or for a table a DataFrame. Images and audio clips stay in
            their files until a batch is asked for: `x[:100]` and `np.asarray(x)` are plain arrays.
        y: The labels, or None. Class folders and labels in words become positions in `class_names`.
        class_names: Or None.
        domain: For images and audio clips, what a real input can be. Otherwise None.
        files: For a folder, the file that each input comes from. Otherwise None.
        notes: All that was changed, left out or inferred on the way.
    """

    x: Any
    y: NDArray[Any] | None = None
    class_names: list[str] | None = None
    domain: Domain | None = None
    files: list[str] | None = None
    notes: list[str] = dataclasses.field(default_factory=list)

    def __repr__(self) -> str:
        parts = self.x.values() if isinstance(self.x, dict) else [self.x]
        shapes = " and ".join(str(tuple(part.shape[1:])) for part in parts)
        count = len(next(iter(parts)))
        labels = "" if self.y is None else f", in {len(self.class_names)} classes" if self.class_names else ", labelled"
        return "\n".join([f"{count:,} input{'s' if count != 1 else ''} of shape {shapes}{labels}.", *self.notes])


class Unusable(Error):
    """An option that does not suit this source."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """The arguments of `dxnb.read`, checked."""

    named: str  # The source, as a message names it.
    select: tuple[str, ...] | None
    labels: str | None
    class_names: tuple[str, ...] | None
    shape: Shape | None
    scale: tuple[float, float] | None
    sample_rate: int | None
    decimal: str | None
    header: bool | None
    encoding: str | None

    def error_for(self, reason: str) -> Error:
        return Error(f"{self.named} {reason}")

    def refuse_unused(self, kind: str, *names: str) -> None:
        for name in names:
            if (value := getattr(self, name)) is not None:
                reason = f"is {kind}, for which {option(name, checks.brief(value))} means nothing. Leave it out."
                raise Unusable(f"{self.named} {reason}", name)

    def check_present(self, present: Sequence[str], noun: str) -> None:
        known = set(present)
        for key, names in (("select", self.select or ()), ("labels", () if self.labels is None else [self.labels])):
            for name in names:
                if name not in known:
                    alike = [other for other in present if _folded(other) == _folded(str(name))]
                    advice = f"Did you mean {alike[0]!r}?" if alike else checks.suggest(str(name), present)
                    source = f"{option(key)} names" if key == "labels" else either("select= names", "follows the colon")
                    raise Unusable(f"{self.named} has no {noun} {name!r}, which {source}. {advice}", key)


def numbered(labels: NDArray[Any], options: ReadOptions) -> tuple[NDArray[Any], list[str] | None, list[str]]:
    """Labels as a model knows them, the classes' names, and notes if those were chosen here."""
    given = list(options.class_names or ())
    if labels.dtype.kind not in "OSU":
        if not given or labels.size != len(labels):
            return labels, None, []
        written = np.array([f"{label:g}" for label in labels.ravel()], object)
        if not set(written) <= set(given) and np.isin(labels, range(len(given))).all():
            return labels, None, []
        labels = written  # The classes are named by numbers, such as 1, 2 and 3.
    words = checks.names("labels", labels.ravel(), "input")
    forms = {word: composed(word) for word in dict.fromkeys(words)}
    names = given or sorted(set(forms.values()))
    places = {composed(name): place for place, name in enumerate(names)}
    if unknown := [word for word, form in forms.items() if form not in places]:
        raise options.error_for(
            f"has the class {unknown[0]!r}, and {option('class_names')} does not. Add it, in the model's order."
        )
    notes = [] if given else [order_note(names), *_near_twins(names)]
    return np.array([places[forms[word]] for word in words], np.int64), names, notes


def composed(name: str) -> str:
    """An é is one character as typed, and two in a name from macOS, where it would sort beside e."""
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _near_twins(names: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in names:
        if (twin := first.setdefault(_folded(name), name)) != name:
            return [f"{twin!r} and {name!r} count as two classes. If they are one, spell them alike."]
    return []


def order_note(names: Sequence[str]) -> str:
    return f"Classes are numbered in the order {listed(names)}. If the model's differs, pass {option('class_names')}."


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def lines_named(lines: Sequence[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} " + listed(list(map(str, lines))).replace("'", "")


def scaled(codes: NDArray[Any], top: int, scale: tuple[float, float]) -> NDArray[np.float32]:
    """From 0 and `top` to the scale's ends. In float64, so that k of 255 is the very float32 that k / 255 is."""
    low, high = scale
    return np.asarray(low + codes.astype(np.float64) * (high - low) / top, np.float32)
