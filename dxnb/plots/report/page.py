"""Results as one HTML page, with no script and nothing to fetch."""

from collections.abc import Mapping
from importlib import resources
from pathlib import PurePath

from dxnb.audit.result import Scan
from dxnb.coverage.result import Coverage
from dxnb.evaluate.comparison import Comparison
from dxnb.generate.suite import Suite
from dxnb.plots.report import comparison, coverage, markup, scan, suite
from dxnb.registry import Result

_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"


def head_and_body(results: Mapping[str, Result]) -> str:
    """By their files' names. The page shows only as much of those as tells them apart."""
    are_distinct = len({PurePath(file).name for file in results}) == len(results)
    names = [markup.text(PurePath(file).name if are_distinct else file) for file in results]
    sections = list(map(_section, results.values()))
    if len(sections) == 1:
        title = markup.text(sections[0].title)
        footer = f"Made from {names[0]} by dxnb, a tool for testing models."
        body = f'{sections[0].html}<footer class="small">{footer}</footer>'
    else:
        title = "dxnb report"
        links = [f'<li><a href="#r{at}">{markup.text(it.title)}</a></li>' for at, it in enumerate(sections)]
        body = f"<nav><ol>{''.join(links)}</ol></nav>\n" + "".join(
            f'<section id="r{at}"><p class="small">{name}</p><h2>{markup.text(it.title)}</h2>\n{it.html}</section>\n'
            for at, (name, it) in enumerate(zip(names, sections, strict=True))
        )
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        f'\n<head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title>\n'
        f"<style>{style}</style></head>\n<body><h1>{title}</h1>\n{body}</body></html>\n"
    )


def _section(result: Result) -> markup.Section:
    if isinstance(result, Scan):
        return scan.section(result)
    if isinstance(result, Suite):
        return suite.section(result)
    if isinstance(result, Comparison):
        return comparison.section(result)
    if isinstance(result, Coverage):
        return coverage.section(result)
    title, _, rest = repr(result).partition("\n")
    return markup.Section(title, markup.figure(result, rest) + markup.verbatim(rest))
