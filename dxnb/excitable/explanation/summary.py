"""An explanation in words."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from dxnb.core import shapes
from dxnb.core.text import number, percent_of, plural, printable, table
from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.excitable.explanation.source import N_SHOWN, WORDS

if TYPE_CHECKING:
    from dxnb.excitable.explanation.result import Explanation

_N_LISTED, _N_NAMED = 8, 3
_NINTHS = "top left, top, top right, left, centre, right, bottom left, bottom, bottom right"
_N_STRETCHES = 10


def text(seen: "Explanation") -> str:
    rows = [["input", "target", "baseline", "value", "most comes from"]]
    for row in range(min(_N_LISTED, n_shown(seen))):
        ends = map(number, (seen.baseline_values[row], seen.values[row]))
        rows.append([f"#{row}", target(seen, row), *ends, strongest(seen, row)])
    more = [f"  … and {plural(len(seen) + 1 - len(rows), 'more input')}"] if len(seen) >= len(rows) else []
    return "\n".join(map(printable, [title(seen), "", *table(rows, "<<>><"), *more, "", *remarks(seen)]))


def title(seen: "Explanation") -> str:
    which = "the input" if len(seen) == 1 else f"the first of {plural(len(seen), 'input')}"
    return f"In {which}, what most raises {target(seen, 0)} of {seen._settings['model']} is {strongest(seen, 0)}."


def remarks(seen: "Explanation") -> list[str]:
    settings = seen._settings
    value = "mean activation" if settings["neuron"] else "value" if settings["task"] == "regress" else "logit"
    whose = "the predicted class" if settings["is_predicted"] else "the target"
    how = f"Integrated gradients of the {value} of {whose}, from the baseline of {settings['baseline']}."
    return [f"{how} A part that equals its baseline gets 0. To test a part, change it and predict again.", *seen.notes]


def n_shown(seen: "Explanation") -> int:
    return min(len(seen), N_SHOWN)


def target(seen: "Explanation", row: int) -> str:
    index, names = int(seen.targets[row]), seen._class_names
    if neuron := seen._settings["neuron"]:
        return f"{neuron[0]}[{neuron[1]}]"
    return f"{'output' if seen._settings['task'] == 'regress' else 'class'} {names[index] if names else index}"


def labels(seen: "Explanation", place: int, row: int) -> list[str] | None:
    """For each value of one array of one input: its word, or its column and cell. None for images and audio."""
    part, space = seen._parts[place], seen._spaces[place]
    if part.texts is not None:
        cells = part.texts[row]
        return cells if part.form == WORDS else [f"{n} = {c}" for n, c in zip(seen._columns or (), cells, strict=True)]
    if space is None or part.shown is None or space.is_sound or space.image_size:
        return None
    values, is_one_of_several = part.shown[row].ravel(), len(seen._parts) > 1
    names = space.feature_names or [f"{part.name if is_one_of_several else 'x'}[{at}]" for at in range(len(values))]
    names = [part.name] if is_one_of_several and len(values) == 1 else names
    return [f"{name} = {number(value, 4)}" for name, value in zip(names, values, strict=True)]


def strongest(seen: "Explanation", row: int, sign: int = 1) -> str:
    """The few parts that add most, with their shares of all that is added. With `sign=-1`, that take most away."""
    named: list[tuple[float, str]] = []
    for place, (part, space) in enumerate(zip(seen._parts, seen._spaces, strict=True)):
        values = sign * seen._maps[place][row]
        if (names := labels(seen, place, row)) is None:
            assert space is not None
            values, names = _stretches(values, space) if space.is_sound else _ninths(values)
            names = [f"{name} of {part.name}" for name in names] if len(seen._parts) > 1 else names
        elif part.form == WORDS:
            names = [f"“{word}”" for word in names]
        named += [(value, name) for value, name in zip(values.ravel().tolist(), names, strict=False) if value > 0]
    whole, best = sum(value for value, _ in named), sorted(named, key=lambda pair: -pair[0])[:_N_NAMED]
    return ", ".join(f"{name} ({percent_of(value / whole)})" for value, name in best) or "nothing"


def _ninths(values: Array) -> tuple[Array, list[str]]:
    bands = np.array_split(shapes.channels_last(values), 3)
    sums = [piece.sum() for band in bands for piece in np.array_split(band, 3, 1)]
    return np.array(sums), [f"the {name}" for name in _NINTHS.split(", ")]


def _stretches(values: Array, space: Space) -> tuple[Array, list[str]]:
    edges = np.linspace(0, len(values), _N_STRETCHES + 1).round() / (space.sample_rate or 1)
    spans = [f"{number(start)} to {number(stop)}" for start, stop in itertools.pairwise(edges)]
    names = [f"{span} s" if space.sample_rate else f"samples {span}" for span in spans]
    return np.array([piece.sum() for piece in np.array_split(values, _N_STRETCHES)]), names
