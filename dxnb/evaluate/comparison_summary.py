"""A comparison in words."""

from typing import TYPE_CHECKING

from dxnb.core.text import INCOMPLETE, number, percent, percent_of, plural, printable, some, table
from dxnb.evaluate.paired_tests import ALPHA

if TYPE_CHECKING:
    from dxnb.evaluate.comparison import Comparison, Difference

_MOST_CLASSES = 10


def is_by_error(result: "Comparison") -> bool:
    return bool(result._settings["task"].get("tolerance", 0) is None)


def score(result: "Comparison", value: float) -> str:
    return number(value, 4) if is_by_error(result) else percent_of(value)


def condition(result: "Comparison", name: str) -> str:
    """As it is written in `Conditions`."""
    return f"{name}={result._settings['conditions']['limits'][name]:g}"


def title(result: "Comparison") -> str:
    whole, inputs = result.overall, plural(result.n_inputs, "input")
    if whole is None:
        if not (count := len(result.disagreements)):
            return f"The versions agree on every input, of {result.n_inputs:,}."
        return f"The versions disagree on {count:,} of {inputs} ({percent(count, result.n_inputs)})."

    def moved(each: "Difference") -> str:
        measure = "mean error" if is_by_error(result) else "accuracy"
        old, new = score(result, each.old), score(result, each.new)
        return f"{measure} stays at {old}" if old == new else f"{measure} goes from {old} to {new}"

    classes = [each for each in ranked_classes(result) if each.regressed]
    conditions = sorted((each for each in result.conditions.values() if each.regressed), key=lambda it: it.p_value)
    if whole.regressed:
        most = [f", and on class {it.name} from {score(result, it.old)} to {score(result, it.new)}" for it in classes]
        return f"The new version is worse: its {moved(whole)}{most[0] if most else ''}."
    if classes:
        which = f"{'class' if len(classes) == 1 else 'classes'} {some([each.name for each in classes])}"
        where = "there" if len(classes) == 1 else f"on {classes[0].name}"
        return f"The new version is worse on {which}: {where} its {moved(classes[0])}."
    if conditions:
        worst = conditions[0]
        return f"The new version is worse under {condition(result, worst.name)}: there its {moved(worst)}."
    if not whole.n_worse + whole.n_better:
        return f"The new version is neither worse nor better on any input, of {result.n_inputs:,}."
    is_better = whole.p_value <= ALPHA
    return f"The new version is {'better' if is_better else 'not measurably worse'}: its {moved(whole)} on {inputs}."


def ranked_classes(result: "Comparison") -> list["Difference"]:
    """Those that changed, worst first."""
    changed = [each for each in result.classes if each.n_worse + each.n_better]
    return sorted(changed, key=lambda each: (not each.regressed, each.new - each.old, each.p_value))


def rows(result: "Comparison") -> list[tuple[str, "Difference"]]:
    """The figures that are shown, each with its name."""
    if result.overall is None:
        return []
    classes = ranked_classes(result)[:_MOST_CLASSES]
    conditions = [(condition(result, name), each) for name, each in result.conditions.items()]
    return [("all", result.overall), *((f"class {each.name}", each) for each in classes), *conditions]


def p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 1e-4 else number(p_value, 2)


def remarks(result: "Comparison") -> list[str]:
    if result.overall is None:
        lines = ["Without labels, neither can be called worse."]
        if len(result.disagreements):
            lines.append("Label x[result.disagreements]: no other input can tell them apart.")
    else:
        test = "a randomisation test of the errors" if is_by_error(result) else "McNemar's exact test"
        lines = [f"By {test}. Equally good versions are called worse, anywhere, at most {ALPHA:.0%} of the time."]
        if (n_more := len(ranked_classes(result)) - _MOST_CLASSES) > 0:
            lines.append(f"{n_more:,} more classes changed, and are in result.classes.")
        if result.regressed and len(result.worse):
            lines.append("Look at x[result.worse]: check their labels, and that the new training data has their like.")
        elif not result.regressed and len(result.worse) > len(result.better) and result.overall.p_value > ALPHA:
            lines.append("A loss of this size could be chance. More labelled inputs would tell.")
    if tolerance := result._settings["task"].get("tolerance"):
        lines.append(f"Outputs count as right, or alike, within {number(tolerance)}.")
        if result.errors is not None:
            old, new = (number(errors.mean(), 4) for errors in result.errors)
            lines.append(f"The mean error goes from {old} to {new}.")
    return [*lines, *result.notes, *([] if result.complete else [INCOMPLETE])]


def text(result: "Comparison") -> str:
    cells = [
        [
            name,
            f"{each.n_inputs:,}",
            *(score(result, value) for value in (each.old, each.new)),
            *(f"{count:,}" for count in (each.n_worse, each.n_better)),
            p_text(each.p_value),
            "regressed" if each.regressed else "",
        ]
        for name, each in rows(result)
    ]
    header = ["", "inputs", "old", "new", "worse", "better", "p", ""]
    if result.overall is None:
        counts = result._data.n_disagreeing
        header, cells = ["under", "disagree"], [[condition(result, name), f"{n:,}"] for name, n in counts.items()]
    listed = [*table([header, *cells]), ""] if cells else []
    return "\n".join(map(printable, [title(result), "", *listed, *remarks(result)]))
