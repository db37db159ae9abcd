"""A suite in words: its plain-text form, and the phrases that the views share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.core import checks
from dxnb.core.text import number, percent_of, plural, printable, table
from dxnb.core.types import Array
from dxnb.coverage.summary import shown_whole
from dxnb.generate.state import FOUND, OUTCOMES
from dxnb.model.tasks import NO_CLASS

if TYPE_CHECKING:
    from dxnb.generate.suite import Suite

_MOST_VALUES = 3


def prediction(value: Array, class_names: Sequence[str] | None) -> str:
    """A class, the labels that are on, or a regressor's values."""
    value = np.asarray(value)
    if value.dtype.kind == "f":
        more = ", …" if value.size > _MOST_VALUES else ""
        return ", ".join(map(number, value.ravel()[:_MOST_VALUES])) + more
    if value.dtype != bool and (value == NO_CLASS).all():
        return "NaN"
    classes = np.flatnonzero(value) if value.dtype == bool else value.ravel()
    return " + ".join(class_names[at] if class_names else str(at) for at in classes.tolist()) or "none"


def card(
    seed: int, names: Sequence[str], predictions: Array, labels: Array, odd: int, class_names: Sequence[str] | None
) -> dict[str, str]:
    """One finding, as a gallery labels and describes it."""
    sayings, label = [prediction(said, class_names) for said in predictions], prediction(labels, class_names)
    wrong = next((said for said in (sayings[odd], *sayings) if said != label), label)
    said = ", ".join(f"{name} says {said}" for name, said in zip(names, sayings, strict=True))
    return {"label": f"{label} → {wrong}", "description": f"Seed {seed:,}, at first {label}: {said}"}


def constraint_call(saved: dict[str, Any], show: Any = checks.brief) -> str:
    settings = [f"{name}={show(value)}" for name, value in saved.items() if name != "name" and value is not None]
    return f"{saved['name']}({', '.join(settings)})"


def method(settings: dict[str, Any]) -> str:
    if settings["method"] == "explore":
        how = "your own objective" if settings["objective"] == "own" else f"the {settings['objective']} objective"
    elif settings["method"] == "sense":
        way = f"a swarm of {settings['particles']:,}" if settings["search"] == "swarm" else "gradient"
        how = f"{way} on the share of excitable neurons"
    else:
        how = "gradient" if settings["method"] == "reach" else settings["method"].upper()
    constraint = settings["constraint"]
    under = "no constraint" if not constraint else constraint.get("class") or constraint_call(constraint)
    changed = f", with {plural(len(settings['changes']), 'change')} on the way" if settings["changes"] else ""
    return f"By {how}, under {under}, in at most {plural(settings['steps'], 'step')}{changed}."


def title(suite: "Suite") -> str:
    n_found = int(np.count_nonzero(suite._data.outcomes == FOUND))
    some = "" if len(suite) == n_found else f"{len(suite):,} chosen from "
    return some + counts(n_found, len(suite.outcomes))


def counts(n_findings: int, n_seeds: int) -> str:
    return f"{plural(n_findings, 'finding')} from {plural(n_seeds, 'seed')}"


def outcome_counts(suite: "Suite") -> dict[str, int]:
    return {outcome: count for outcome in OUTCOMES if (count := int(np.count_nonzero(suite.outcomes == outcome)))}


def remarks(suite: "Suite") -> list[str]:
    settings = suite._data.settings
    lines = list(dict.fromkeys(map(method, [settings, *settings.get("joined", ())])))
    if len(suite):
        l2, linf = np.median(suite.distance(2)), np.median(suite.distance("inf"))
        lines.append(f"Median distance from the seed: L2 {number(l2)}, Linf {number(linf)}.")
    if suite.fitness is not None and (moved := ~np.isnan(suite.fitness[:, 1])).any():
        peak = np.nanmax(suite.fitness[moved], 1).mean()
        lines.append(f"At a seed's best step, {percent_of(peak)} of the neurons were excitable, on average.")
    return [*lines, *suite.notes]


def suite_text(suite: "Suite") -> str:
    outcomes = [[f"{count:,}", outcome] for outcome, count in outcome_counts(suite).items()]
    blocks = [[f"Suite of {title(suite)}"], table(outcomes, "><"), _by_model(suite), remarks(suite)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def _by_model(suite: "Suite") -> list[str]:
    names = suite.model_names
    columns = [["model", *names]]
    if len(names) > 1:
        columns.append(["odd one out", *(f"{np.count_nonzero(suite.odd_one_out == name):,}" for name in names)])
    if suite.coverage:
        criterion = next(iter(suite.coverage.values())).criteria[0]
        shown = {name: shown_whole(coverage._data, criterion) for name, coverage in suite.coverage.items()}
        which = "the" if len(suite) == np.count_nonzero(suite._data.outcomes == FOUND) else "all"
        columns.append([f"{criterion} of {which} findings", *(shown.get(name, "") for name in names)])
    return table(list(zip(*columns, strict=True))) if len(columns) > 1 else []
