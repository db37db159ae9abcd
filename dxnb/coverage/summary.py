"""Results in words: the plain-text forms, and the sentences that the views share."""

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dxnb.core.text import INCOMPLETE, number, percent, plural, printable, some, table
from dxnb.coverage.criteria import TKNP, Criterion
from dxnb.model.layout import CONVENTIONS, Layout

if TYPE_CHECKING:
    from dxnb.coverage.profile_result import Profile
    from dxnb.coverage.result import Coverage

# Marks the fingerprint of weights that changed while inputs were arriving.
CHANGING = "changing-from-"
NOTHING_ARRIVED = (
    "A monitor sees only calls of the model itself: not of its parts, and not from a tf.function "
    "or another model's predict or fit that was traced before attaching."
)


def shown(criterion: Criterion, count: int, n_neurons: int) -> str:
    return f"{count:,}" if isinstance(criterion, TKNP) else percent(count, n_neurons * criterion._slots)


def labels(criteria: Sequence[Criterion]) -> dict[Criterion, str]:
    """The bare name, unless it has several settings."""
    names = [criterion.name for criterion in criteria]
    return {it: it.name.upper() if names.count(it.name) == 1 else str(it) for it in criteria}


def in_units(criterion: Criterion, count: int, n_neurons: int) -> str:
    if isinstance(criterion, TKNP):
        return "distinct patterns"
    return f"{count:,} of {n_neurons * criterion._slots:,} {criterion._unit}"


def scope(layout: Layout, n_inputs: int) -> str:
    neurons = plural(layout.size, f"{layout.neurons} neuron")
    return f"{plural(n_inputs, 'input')}, {neurons} in {plural(len(layout.groups), 'layer')}"


def heading(coverage: "Coverage") -> str:
    return "Difference in coverage of" if coverage._provenance.is_difference else "Coverage of"


def left_out(layout: Layout) -> list[str]:
    by_reason = collections.defaultdict(list)
    for key, reason in layout.left_out:
        by_reason[reason].append(key)
    return [f"Not counted: {some(keys)} ({reason})." for reason, keys in by_reason.items()]


def notes(coverage: "Coverage") -> list[str]:
    made, profile = coverage._provenance, coverage._profile
    found = []
    if not made.complete:
        found.append(INCOMPLETE)
    if profile and not profile.complete:
        found.append("The profile is incomplete: its run was interrupted.")
    if made.is_difference:
        found.append("A difference: it counts only what the other result did not reach.")
    if made.weights.startswith(CHANGING):
        stale = ", so the profile no longer describes them" if profile else ""
        found.append(f"The weights changed while inputs were arriving{stale}.")
    elif profile and profile._weights != made.weights:
        found.append("The profile was made with other weights.")
    if made.n_training:
        found.append(f"{plural(made.n_training, 'input')} ran in training mode (dropout, batch statistics).")
    if made.n_unsound:
        found.append(f"{plural(made.n_unsound, 'input')} gave NaN or infinite values, which hit nothing.")
    if made.n_patterns_lost:
        found.append(
            f"TKNP is a lower bound: the patterns of {plural(made.n_patterns_lost, 'input')} were overwritten. "
            "Read mon.coverage at least once every million inputs of your own tf.function."
        )
    found += made.warnings
    lowest, highest = coverage._seen
    idle = [group.key for group, span in coverage._layout.spans() if (lowest[span] > highest[span]).all()]
    if idle and made.n_inputs > made.n_unsound:
        found.append(f"No values came from {some(idle)}: it did not run, met only padding, or had no row per input.")
    for criterion in coverage.criteria:
        if keys := [group.key for group in coverage._layout.groups if not criterion._can_reach(group)]:
            found.append(f"Unreachable under {criterion}, not dead: {some(keys)}, whose one value always scales to 0.")
    return found


def coverage_text(coverage: "Coverage") -> str:
    layout = coverage._layout
    counts = {criterion: coverage._count(criterion) for criterion in coverage.criteria}
    totals = [[str(c), shown(c, n, layout.size), in_units(c, n, layout.size)] for c, n in counts.items()]
    columns = list(coverage._per_neuron)
    rows = [["layer", "neurons", *labels(columns).values()]]
    for key, layer in coverage.layers.items():
        rows.append([key, f"{layer.n_neurons:,}", *(shown(c, layer._count(c), layer.n_neurons) for c in columns)])
    title = f"{heading(coverage)} {layout.model_name}: {scope(layout, coverage.n_inputs)}"
    return _page([title, "", *table(totals, "<><"), "", *table(rows), ""], layout, notes(coverage))


def profile_text(profile: "Profile") -> str:
    layout = profile._layout
    rows = [["layer", "neurons", "lowest", "highest", "constant"]]
    for key, low in profile.low.items():
        high = profile.high[key]
        rows.append([key, f"{len(low):,}", number(low.min()), number(high.max()), f"{(low == high).sum():,}"])
    title = f"Profile of {layout.model_name}: {scope(layout, profile.n_inputs)}"
    return _page(
        [title, "", *table(rows), ""],
        layout,
        [] if profile.complete else [INCOMPLETE],
    )


def _page(body: list[str], layout: Layout, remarks: list[str]) -> str:
    return "\n".join(map(printable, [*body, CONVENTIONS[layout.neurons], *left_out(layout), *remarks]))
