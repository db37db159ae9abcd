"""Results as one HTML page, with no script and nothing to fetch."""

import base64
import html
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from pathlib import PurePath

from dxnb.core.text import number, printable
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.layout_text import left_out
from dxnb.coverage.result import Coverage
from dxnb.coverage.summary import figure, in_units, labels, shown
from dxnb.generate import summary as suite_report
from dxnb.generate.suite import Suite
from dxnb.plots.drawing import figure_of
from dxnb.plots.input_views import findings
from dxnb.registry import Result

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_FINDINGS, _MOST_NEURONS = 500, 40


def head_and_body(results: Mapping[str, Result]) -> str:
    """By their files' names. The page shows only as much of those as tells them apart."""
    are_distinct = len({PurePath(file).name for file in results}) == len(results)
    names = [_text(PurePath(file).name if are_distinct else file) for file in results]
    links = "".join(f'<a href="#r{at}">{name}</a>' for at, name in enumerate(names))
    sections = [
        f'<section id="r{at}"><p class="file">{name}</p>\n{"".join(_parts(result))}</section>\n'
        for at, (name, result) in enumerate(zip(names, results.values(), strict=True))
    ]
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        f'\n<head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<meta name="viewport" content="width=device-width"><title>dxnb: {", ".join(names)}</title>\n'
        f"<style>{style}</style></head>\n<body><h1>dxnb report</h1>"
        f"{f'<nav>{links}</nav>' if len(names) > 1 else ''}\n{''.join(sections)}</body></html>\n"
    )


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _parts(result: Result) -> Iterator[str]:
    title, _, rest = repr(result).partition("\n")
    yield f"<h2>{_text(title)}</h2>\n"
    if isinstance(result, Coverage):
        yield from _totals(result)
    written = "\n".join(map(printable, result.notes)) if isinstance(result, Coverage) else rest
    picture = base64.b64encode(figure_of(result)._png_beside(written)).decode()
    yield f'<img alt="{_text(title)}" src="data:image/png;base64,{picture}">\n'
    if isinstance(result, Coverage):
        yield from _layers(result)
    else:
        yield f"<pre>{html.escape(rest.strip(chr(10)))}</pre>\n"
    if isinstance(result, Suite) and len(result):
        yield from _findings(result)


def _table(header: Iterable[object], rows: Iterable[Iterable[str]]) -> str:
    """The rows hold cells that are HTML already."""
    head = "".join(f'<th scope="col">{_text(name)}</th>' for name in header)
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>\n'


def _cell(value: object, kind: str = "") -> str:
    return f'<td class="{kind}">{_text(value)}</td>' if kind else f"<td>{_text(value)}</td>"


def _share(criterion: Criterion, count: int, n_neurons: int) -> str:
    share = 0 if criterion._counts_patterns else figure(criterion, count, n_neurons)
    return f'<td class="share" style="--share:{share:.1%}">{_text(shown(criterion, count, n_neurons))}</td>'


def _totals(coverage: Coverage) -> Iterator[str]:
    counts, size = {it: coverage._data.hits[it].count for it in coverage}, coverage.n_neurons
    rows = (
        [_cell(it, "name"), _share(it, n, size), _cell(in_units(it, n, size)), _cell(it._meaning(), "prose")]
        for it, n in counts.items()
    )
    yield _table(["Criterion", "Reached", "Count", "Meaning"], rows)
    yield from (f'<p class="note">{_text(note)}</p>\n' for note in coverage.notes)


def _layers(coverage: Coverage) -> Iterator[str]:
    if columns := labels(list(coverage._data.bit_hits)):
        first, label = next(iter(columns.items()))
        missing: dict[str, list[str]] = {key: [] for key in coverage.layers}
        for key, index in coverage.uncovered(first):
            missing[key].append(str(index))
        rows = (
            [
                _cell(key, "name"),
                _cell(f"{layer.n_neurons:,}"),
                *(_share(it, layer._count(it), layer.n_neurons) for it in columns),
                _cell(_some(missing[key]), "prose"),
            ]
            for key, layer in coverage.layers.items()
        )
        yield "<h3>Layers</h3>" + _table(["Layer", "Neurons", *columns.values(), f"Not reached under {label}"], rows)
    yield from (f"<p>{_text(line)}</p>\n" for line in left_out(coverage._data.layout))


def _some(indices: list[str]) -> str:
    more = f" and {len(indices) - _MOST_NEURONS:,} more" if len(indices) > _MOST_NEURONS else ""
    return ", ".join(indices[:_MOST_NEURONS]) + more


def _findings(suite: Suite) -> Iterator[str]:
    distances, tells_change = suite.distance(2), suite.causes is not None or suite._data.space.is_table
    rows = (
        [
            _cell(f"{suite.seed_index[at]:,}"),
            *(
                _cell(suite_report.prediction(said, suite._data.class_names))
                for said in (suite.labels[at], *suite.predictions[at])
            ),
            _cell(suite.steps[at]),
            _cell(number(distances[at])),
            *([_cell(findings.change(suite, at), "prose")] if tells_change else []),
        ]
        for at in range(min(len(suite), _MOST_FINDINGS))
    )
    summary = f"The first {_MOST_FINDINGS} findings" if len(suite) > _MOST_FINDINGS else "Every finding"
    header = ["Seed", "Label", *(f"{name} says" for name in suite.model_names), "Steps", "L2"]
    header += ["Change"] if tells_change else []
    yield f"<details><summary>{summary}</summary>{_table(header, rows)}</details>\n"
