"""A page's section on coverage."""

from collections.abc import Iterator

from dxnb.core.text import printable
from dxnb.coverage.criteria import Criterion
from dxnb.coverage.layout_text import left_out
from dxnb.coverage.result import Coverage
from dxnb.coverage.summary import figure, in_units, labels, shown
from dxnb.plots.report import markup

_MOST_NEURONS = 40


def section(coverage: Coverage) -> markup.Section:
    drawn = markup.figure(coverage, "\n".join(map(printable, coverage.notes)))
    parts = [*_totals(coverage), drawn, *_layers(coverage)]
    return markup.Section(repr(coverage).partition("\n")[0], "".join(parts))


def _share(criterion: Criterion, count: int, n_neurons: int) -> str:
    share = 0 if criterion._counts_patterns else figure(criterion, count, n_neurons)
    return f'<td class="share" style="--share:{share:.1%}">{markup.text(shown(criterion, count, n_neurons))}</td>'


def _totals(coverage: Coverage) -> Iterator[str]:
    counts, size = {it: coverage._data.hits[it].count for it in coverage}, coverage.n_neurons
    rows = (
        [
            markup.cell(it, "name"),
            _share(it, n, size),
            markup.cell(in_units(it, n, size)),
            markup.cell(it._meaning(), "prose"),
        ]
        for it, n in counts.items()
    )
    yield markup.table(["Criterion", "Reached", "Count", "Meaning"], rows)
    yield from (markup.paragraph(note, kind="note") for note in coverage.notes)


def _layers(coverage: Coverage) -> Iterator[str]:
    if columns := labels(list(coverage._data.bit_hits)):
        first, label = next(iter(columns.items()))
        missing: dict[str, list[str]] = {key: [] for key in coverage.layers}
        for key, index in coverage.uncovered(first):
            missing[key].append(str(index))
        rows = (
            [
                markup.cell(key, "name"),
                markup.cell(f"{layer.n_neurons:,}"),
                *(_share(it, layer._count(it), layer.n_neurons) for it in columns),
                markup.cell(_some(missing[key]), "prose"),
            ]
            for key, layer in coverage.layers.items()
        )
        yield markup.heading("Layers") + markup.table(
            ["Layer", "Neurons", *columns.values(), f"Not reached under {label}"], rows
        )
    yield from map(markup.paragraph, left_out(coverage._data.layout))


def _some(indices: list[str]) -> str:
    more = f" and {len(indices) - _MOST_NEURONS:,} more" if len(indices) > _MOST_NEURONS else ""
    return ", ".join(indices[:_MOST_NEURONS]) + more
