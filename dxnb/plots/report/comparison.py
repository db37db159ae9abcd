"""A page's section on two versions of a model."""

import itertools
from collections.abc import Iterator

from dxnb.core import shapes
from dxnb.core.text import INCOMPLETE, plural
from dxnb.evaluate import comparison_summary as summary
from dxnb.evaluate.comparison import Comparison, Difference
from dxnb.evaluate.shown_inputs import Example
from dxnb.plots import shown_inputs
from dxnb.plots.report import allowed_changes, markup

_N_SHOWN = 6


def section(result: Comparison) -> markup.Section:
    return markup.Section("Is the new version worse than the old one?", "".join(_parts(result)))


def _parts(result: Comparison) -> Iterator[str]:
    pictured = [it.shown for it in result._data.examples if not isinstance(it.shown, str)]
    are_sounds = any(shapes.is_sound(x.shape) for x in pictured)
    is_settled = result.overall is not None and result.complete
    level: markup.Level = "serious" if result.regressed else "sound" if is_settled else "unsure"
    yield markup.verdict(level, summary.title(result), _counts(result), INCOMPLETE * (not result.complete))
    yield markup.key_to_sounds(are_sounds)
    for group, some in itertools.groupby(result._data.examples, lambda it: it.group):
        shown = list(some)[:_N_SHOWN]
        yield markup.gallery(_caption(result, group, are_sounds), _tiles(result, shown))
    if result.regressed:
        yield markup.advice(
            "Keep the old version for now. Check the labels of the inputs that got worse, and that the new version "
            "was trained on their like."
        )
    if result.overall is not None:
        measure = "Mean error" if summary.is_by_error(result) else "Right"
        header = ["Inputs", "How many", f"{measure}, old", f"{measure}, new", "Got worse", "Got better", ""]
        rows = [("All", result.overall), *((f"Class {it.name}", it) for it in summary.ranked_classes(result)[:10])]
        rows += [(f"All, {_condition(result, name, are_sounds)}", it) for name, it in result.conditions.items()]
        yield markup.heading("Where it changed") + markup.table(header, (_row(result, *row) for row in rows))
    rest = repr(result).partition("\n")[2]
    yield markup.folded("For engineers", markup.verbatim(rest), markup.figure(result, rest))


def _counts(result: Comparison) -> str:
    if result.overall is None:
        return "Without labels, neither can be called worse."
    counts = (
        f"Of {plural(result.n_inputs, 'input')}, {len(result.worse):,} got worse and {len(result.better):,} better."
    )
    is_chance = not result.regressed and len(result.worse) > len(result.better)
    return counts + " A loss of this size could be chance." * is_chance


def _condition(result: Comparison, name: str, are_sounds: bool) -> str:
    return allowed_changes.at_limit(result._settings["conditions"], name, are_sounds)


def _caption(result: Comparison, group: str, are_sounds: bool) -> str:
    if group in result._data.n_disagreeing or group in result.conditions:
        return f"Worse when {_condition(result, group, are_sounds)}"
    return {"worse": "Inputs that got worse", "better": "Inputs that got better"}.get(group, "They disagree on these")


def _tiles(result: Comparison, shown: list[Example]) -> list[markup.Tile]:
    named, tiles = [(f"Input {it.place:,}", it.shown, None) for it in shown], []
    for it, image in zip(shown, shown_inputs.named_images(named, result._data.domain), strict=True):
        label = [f"label: {it.label}"] if it.label else []
        lines = [*label, f"old: {it.sayings[0]}", f"new: {it.sayings[1]}"]
        tiles.append(markup.Tile(image, lines, [False] * len(label) + list(it.is_wrong)))
    return tiles


def _row(result: Comparison, name: str, each: Difference) -> list[str]:
    scores = [summary.score(result, value) for value in (each.old, each.new)]
    figures = [f"{each.n_inputs:,}", *scores, f"{each.n_worse:,}", f"{each.n_better:,}"]
    flag = markup.cell("✗ worse, beyond chance" * each.regressed, "wrong")
    return [markup.cell(name, "question"), *map(markup.cell, figures), flag]
