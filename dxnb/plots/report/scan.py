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
    "notable": (
        "Smaller problems",
        "They are real, but under the size that counts as serious. They may matter for you.",
    ),
}
_WORDS = (
    "A test is an example that was kept out of training, its label is the right answer, and a class is one of the "
    "possible answers. The scan knows only the examples that it was given, and not whether real use is like them."
)
_PAIRED = ("leak", "fragile")  # Each input of their first row belongs with the one below it.


def section(scan: Scan) -> markup.Section:
    return markup.Section(f"Is {scan._overview.model} ready to ship?", "".join(_parts(scan)))


def _parts(scan: Scan) -> Iterator[str]:
    overview, as_evidence = scan._overview, [it for problem in scan.problems for it in problem._shown]
    yield markup.verdict(summary.level(scan), summary.headline(scan), summary.grounds(scan))
    yield markup.paragraph(overview.performance, _doubt(scan)) + markup.paragraph(_WORDS, kind="small")
    pictured = [it.shown for it in (*overview.mistakes, *as_evidence) if not isinstance(it.shown, str)]
    yield markup.key_to_sounds(any(shapes.is_sound(x.shape) for x in pictured))
    for severity, (heading, meaning) in _HEADINGS.items():
        if problems := [it for it in scan.problems if it.severity == severity]:
            yield markup.heading(heading) + markup.paragraph(meaning, kind="small")
            yield from (_problem(scan, it) for it in problems)
    seen = {(it.among, it.place, it.said) for it in as_evidence}
    if any((it.among, it.place, it.said) not in seen for it in overview.mistakes):
        yield markup.heading("What it already gets wrong") + _galleries(scan, overview.mistakes)
    yield markup.heading("What was checked")
    yield markup.table(["Question", "Answer", ""], (_checked(scan, kind) for kind in QUESTIONS))
    rate = percent_of(scan._settings["false_alarms"])
    method = f"The checks use statistical tests, which share a {rate} chance of reporting a problem that is not there."
    yield markup.folded("For engineers: how the scan was made", *map(markup.paragraph, [method, *scan.notes]))


def _doubt(scan: Scan) -> str:
    """Some serious problems are of the tests themselves."""
    kinds = {it.kind for it in scan.problems if it.severity == "serious"}
    if scan._settings.get("has_labels") and kinds & {"leak", "gap", "shortcut"}:
        return "Because of the problems below, that figure may not hold in real use."
    return ""


def _problem(scan: Scan, problem: Problem) -> str:
    sizes = [it for it in problem.details if it.startswith("Serious")]
    details = [markup.paragraph(it) for it in problem.details if it not in sizes]
    details += [markup.paragraph("To look further, in Python:"), markup.verbatim(problem.code)]
    if problem.severity == "serious":
        details.append(markup.paragraph(f"To accept it as known: report.check(accept={problem.name!r})"))
    outline = "The orange outline was added to show the place." * any(it.box for it in problem._shown)
    return (
        f'<article class="{problem.severity}"><h4>{markup.text(problem.title)}</h4>\n'
        + markup.paragraph(problem.summary)
        + _galleries(scan, problem._shown, in_pairs=problem.kind in _PAIRED)
        + markup.paragraph(outline, kind="small")
        + markup.advice(problem.advice)
        + markup.paragraph(*sizes, kind="small")
        + markup.folded("For engineers", *details)
        + "</article>\n"
    )


def _galleries(scan: Scan, inputs: Sequence[ShownInput], *, in_pairs: bool = False) -> str:
    rows = {caption: _tiles(scan, row) for caption, row in by_group(inputs).items()}
    if in_pairs and len(rows) == 2 and isinstance(inputs[0].shown, str):
        return markup.side_by_side(rows)
    return "".join(markup.gallery(caption, tiles) for caption, tiles in rows.items())


def _tiles(scan: Scan, row: Sequence[ShownInput]) -> list[markup.Tile]:
    tiles = []
    for it, image in zip(row, shown_inputs.captioned(row, scan._overview.domain), strict=True):
        lines = it.caption[1:]
        tiles.append(markup.Tile(image, lines, [it.is_wrong and at == len(lines) - 1 for at in range(len(lines))]))
    return tiles


def _checked(scan: Scan, kind: str) -> list[str]:
    problems = [it for it in scan.problems if it.kind == kind]
    if any(it.severity == "serious" for it in problems):
        answer, style, why = "✗ Yes, seriously", "wrong", "See above."
    elif problems:
        answer, style, why = "Yes, less seriously", "name", "See above."
    elif kind in scan.sound and scan.n_inputs < summary._FEWEST_TESTS:
        answer, style, why = "? Too few tests to tell", "name", scan.sound[kind]
    elif kind in scan.sound:
        answer, style, why = "✓ No sign of it", "right", scan.sound[kind]
    else:
        answer, style, why = "? Not checked", "name", scan.skipped.get(kind, "It did not run.")
    return [markup.cell(QUESTIONS[kind], "question"), markup.cell(answer, style), markup.cell(why, "prose")]
