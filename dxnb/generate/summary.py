"""A suite in words: its plain-text form, and the phrases that the views share."""

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.conditions import words
from dxnb.conditions.conditions import Conditions
from dxnb.core import checks
from dxnb.core.text import number, percent, percent_of, plural, printable, some, table
from dxnb.core.types import Array
from dxnb.coverage.summary import shown_whole
from dxnb.generate.state import FOUND, OUTCOMES
from dxnb.model.tasks import NO_CLASS

if TYPE_CHECKING:
    from dxnb.generate.suite import Suite

_MOST_VALUES = 3


def prediction(value: Array | int, class_names: Sequence[str] | None) -> str:
    """A class, the labels that are on, the commonest classes of its pixels or steps, or a regressor's values."""
    value = np.asarray(value)
    if value.dtype.kind == "f":
        more = ", …" if value.size > _MOST_VALUES else ""
        return ", ".join(map(number, value.ravel()[:_MOST_VALUES])) + more
    if value.dtype != bool and (value == NO_CLASS).all():
        return "NaN"
    if value.dtype != bool and value.size > 1:
        commonest = collections.Counter(value.ravel().tolist()).most_common()
        shares = [f"{prediction(at, class_names)} {percent(count, value.size)}" for at, count in commonest]
        return ", ".join(shares[:_MOST_VALUES]) + (", …" if len(commonest) > _MOST_VALUES else "")
    classes = np.flatnonzero(value) if value.dtype == bool else value.ravel()
    return " + ".join(class_names[at] if class_names else str(at) for at in classes.tolist()) or "none"


def card(
    seed: int,
    names: Sequence[str],
    predictions: Array,
    labels: Array,
    odd: int,
    class_names: Sequence[str] | None,
    cause: str = "",
) -> dict[str, str]:
    """One finding, as a gallery labels and describes it."""
    sayings, label = [prediction(said, class_names) for said in predictions], prediction(labels, class_names)
    wrong = next((said for said in (sayings[odd], *sayings) if said != label), label)
    said = ", ".join(f"{name} says {said}" for name, said in zip(names, sayings, strict=True))
    then = f", then {cause}" if cause else ""
    return {"label": f"{label} → {wrong}", "description": f"Seed {seed:,}, at first {label}{then}: {said}"}


def cause(suite: "Suite", at: int) -> str:
    """What happened to a finding's seed, in words. Empty where that is not known."""
    if suite.causes is None or (found := suite.causes[at]) is None:
        return ""
    searches = [suite._data.settings, *suite._data.settings.get("joined", ())]
    saved = [it["constraint"] or {} for settings in searches for it in (settings, *settings["changes"])]
    return words.describe(found, suite._data.space.is_sound, [name for it in saved for name in it.get("own", ())])


def constraint_call(saved: dict[str, Any], show: Any = checks.brief) -> str:
    if saved["name"] == "Conditions":
        return repr(Conditions._from_json(saved))
    settings = [f"{name}={show(value)}" for name, value in saved.items() if name != "name" and value is not None]
    return f"{saved['name']}({', '.join(settings)})"


def _with_names(saved: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """`Features` are saved with the places of their columns."""

    def named(columns: Any) -> Any:
        return [named(it) if isinstance(it, list | tuple) else names[it] for it in columns]

    return {rule: named(value) if isinstance(value, list | tuple) else value for rule, value in saved.items()}


def method(settings: dict[str, Any], columns: Sequence[str] | None = None) -> str:
    if settings["method"] == "explore" and not np.any(settings.get("step_size")):
        how = "trying changes"
    elif settings["method"] == "explore":
        how = "your own objective" if settings["objective"] == "own" else f"the {settings['objective']} objective"
    elif settings["method"] == "sense":
        way = f"a swarm of {settings['particles']:,}" if settings["search"] == "swarm" else "gradient"
        how = f"{way} on the share of excitable neurons"
    else:
        how = "gradient" if settings["method"] == "reach" else settings["method"].upper()
    constraint = settings["constraint"]
    if columns and constraint and constraint["name"] == "Features" and "class" not in constraint:
        constraint = _with_names(constraint, columns)
    under = "no constraint" if not constraint else constraint.get("class") or constraint_call(constraint)
    changed = f", with {plural(len(settings['changes']), 'change')} on the way" if settings["changes"] else ""
    return f"By {how}, under {under}, in at most {plural(settings['steps'], 'step')}{changed}."


def title(suite: "Suite") -> str:
    n_found = int(np.count_nonzero(suite._data.outcomes == FOUND))
    chosen = "" if len(suite) == n_found else f"{len(suite):,} chosen from "
    return chosen + counts(n_found, len(suite.outcomes))


def counts(n_findings: int, n_seeds: int) -> str:
    return f"{plural(n_findings, 'finding')} from {plural(n_seeds, 'seed')}"


def outcome_counts(suite: "Suite") -> dict[str, int]:
    return {outcome: count for outcome in OUTCOMES if (count := int(np.count_nonzero(suite.outcomes == outcome)))}


def remarks(suite: "Suite") -> list[str]:
    settings = suite._data.settings
    lines = list(dict.fromkeys(method(it, suite._data.feature_names) for it in (settings, *settings.get("joined", ()))))
    if len(suite) and suite.causes is not None:
        lines.append(_causes(suite))
    elif len(suite) and suite._data.space.is_table and not np.any(settings.get("step_size")):
        lines.append(_columns(suite))
    elif len(suite):
        l2, linf = np.median(suite.distance(2)), np.median(suite.distance("inf"))
        lines.append(f"Median distance from the seed: L2 {number(l2)}, Linf {number(linf)}.")
    if suite.fitness is not None and (moved := ~np.isnan(suite.fitness[:, 1])).any():
        peak = np.nanmax(suite.fitness[moved], 1).mean()
        lines.append(f"At a seed's best step, {percent_of(peak)} of the neurons were excitable, on average.")
    return [*lines, *suite.notes]


def _causes(suite: "Suite") -> str:
    counts = collections.Counter(name for found in suite.causes or () for name in found or ())
    first = "" if suite._data.space.is_text else cause(suite, 0)
    such_as = f" Seed {suite.seed_index[0]:,} fails when {first}." if first else ""
    return f"Findings by cause: {_commonest(counts)}.{such_as}"


def _columns(suite: "Suite") -> str:
    space, found = suite._data.space, suite._data.findings
    changed = (space.change(found.seeds, found.inputs) != 0).sum(0).tolist()
    counts = collections.Counter(dict(zip(space.column_names, changed, strict=True)))
    return f"Findings by changed column: {_commonest(+counts)}."


def _commonest(counts: collections.Counter[str]) -> str:
    return some([f"{name} {count:,}" for name, count in counts.most_common()])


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
