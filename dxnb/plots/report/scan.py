"""A page's section on a scan: the verdict, each problem with its inputs, and what was and was not checked."""

from collections.abc import Iterator, Sequence

from dxnb.audit import summary
from dxnb.audit.problem import QUESTIONS, Problem, ShownInput, by_group
from dxnb.audit.result import Scan
from dxnb.core import shapes
from dxnb.core.text import percent_of
from dxnb.plots import shown_inputs
from dxnb.plots.report import markup

_HEADINGS = {
    "serious": ("Serious problems", "Each is large enough to change a decision to ship."),
    "notable": ("Smaller problems", "They are real, but too small by themselves to hold the model back."),
}
_OWN_DECISION = "Whether that is good enough for its purpose is for you to judge: the verdict does not depend on it."


def section(scan: Scan) -> markup.Section:
    return markup.Section(f"Is {scan._overview.model} ready to ship?", "".join(_parts(scan)))


def _parts(scan: Scan) -> Iterator[str]:
    overview, has_labels = scan._overview, bool(scan._settings.get("has_labels"))
    yield markup.verdict(summary.level(scan), summary.headline(scan), summary.grounds(scan))
    yield markup.paragraph(overview.performance, _doubt(scan) or _OWN_DECISION * has_labels)
    every_input = [*overview.mistakes, *(it for problem in scan.problems for it in problem._shown)]
    yield markup.key_to_sounds(
        any(not isinstance(it.shown, str) and shapes.is_sound(it.shown.shape) for it in every_input)
    )
    for severity, (heading, meaning) in _HEADINGS.items():
        if problems := [it for it in scan.problems if it.severity == severity]:
            yield markup.heading(heading) + markup.paragraph(meaning, kind="small")
            yield from (_problem(scan, it) for it in problems)
    if overview.mistakes:
        yield markup.heading("What it already gets wrong") + _galleries(scan, overview.mistakes)
    yield markup.heading("What was checked")
    yield markup.table(["Question", "Answer", ""], (_checked(scan, kind) for kind in QUESTIONS))
    yield markup.folded("How the scan was made", *map(markup.paragraph, [*_method(scan), *scan.notes]))


def _doubt(scan: Scan) -> str:
    """Some serious problems are of the tests themselves."""
    kinds = {it.kind for it in scan.problems if it.severity == "serious"}
    if scan._settings.get("has_labels") and kinds & {"leak", "gap", "shortcut"}:
        return "Because of the problems below, that figure may not hold in real use."
    return ""


def _method(scan: Scan) -> list[str]:
    rate = percent_of(scan._settings["false_alarms"])
    return [
        f"A problem is listed only if it passes its check's test, and the checks share a {rate} chance of a false "
        "alarm. It is serious from a size that its details give, and that whoever runs the scan can set.",
        "A scan knows only the inputs that it was given. It cannot tell whether they are like those of real use.",
    ]


def _problem(scan: Scan, problem: Problem) -> str:
    details = [*map(markup.paragraph, problem.details), markup.paragraph("To look further, in Python:")]
    accepted = markup.paragraph(f"To accept it as known: report.check(accept={problem.name!r})")
    return (
        f'<article class="{problem.severity}"><h4>{markup.text(problem.title)}</h4>\n'
        + markup.paragraph(problem.summary)
        + _galleries(scan, problem._shown)
        + markup.advice(problem.advice)
        + markup.folded("Details", *details, markup.verbatim(problem.code), accepted * (problem.severity == "serious"))
        + "</article>\n"
    )


def _galleries(scan: Scan, inputs: Sequence[ShownInput]) -> str:
    galleries = []
    for caption, row in by_group(inputs).items():
        tiles = []
        for it, image in zip(row, shown_inputs.captioned(row, scan._overview.domain), strict=True):
            lines = it.caption[1:]
            tiles.append(markup.Tile(image, lines, [it.is_wrong and at == len(lines) - 1 for at in range(len(lines))]))
        galleries.append(markup.gallery(caption, tiles))
    return "".join(galleries)


def _checked(scan: Scan, kind: str) -> list[str]:
    problems = [it for it in scan.problems if it.kind == kind]
    if any(it.severity == "serious" for it in problems):
        answer, style, why = "✗ Yes, seriously", "wrong", "See above."
    elif problems:
        answer, style, why = "Yes, a little", "name", "See above."
    elif kind in scan.sound:
        answer, style, why = "✓ No sign of it", "right", scan.sound[kind]
    else:
        answer, style, why = "? Not checked", "name", scan.skipped.get(kind, "It did not run.")
    return [markup.cell(QUESTIONS[kind], "question"), markup.cell(answer, style), markup.cell(why, "prose")]
