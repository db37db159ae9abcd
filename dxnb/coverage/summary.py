"""Results in words: the plain-text forms, and the sentences that the views share."""

import math
from collections.abc import Sequence

from dxnb.core.text import INCOMPLETE, percent, plural, printable, some, table
from dxnb.coverage.criteria import KMNC, NC, TKNC, Criterion
from dxnb.coverage.data import CoverageData
from dxnb.coverage.layout_text import footnotes, scope
from dxnb.model.layout import NeuronGroup

# Marks the fingerprint of weights that changed while inputs were arriving.
CHANGING = "changing-from-"
NOTHING_ARRIVED = (
    "A monitor sees only calls of the model itself: not of its parts, and not from a tf.function "
    "or another model's predict or fit that was traced before attaching. In PyTorch, call model(x) and not "
    "model.forward(x), and monitor what torch.compile returned."
)


def figure(criterion: Criterion, count: int, n_neurons: int) -> float:
    """A fraction from 0 to 1, or for patterns their count."""
    total = criterion._total(n_neurons)
    return count if total is None else count / max(1, total)


def shown(criterion: Criterion, count: int, n_neurons: int) -> str:
    total = criterion._total(n_neurons)
    return f"{count:,}" if total is None else percent(count, total)


def shown_whole(data: CoverageData, criterion: Criterion) -> str:
    return shown(criterion, data.hits[criterion].count, data.layout.size)


def shown_by_layer(data: CoverageData, criterion: Criterion) -> list[str]:
    pairs = zip(data.layer_counts(criterion), data.layout.widths, strict=True)
    return [shown(criterion, count, width) for count, width in pairs]


def labels(criteria: Sequence[Criterion]) -> dict[Criterion, str]:
    """The bare name, unless it has several settings."""
    names = [criterion.name for criterion in criteria]
    return {it: it.name.upper() if names.count(it.name) == 1 else str(it) for it in criteria}


def in_units(criterion: Criterion, count: int, n_neurons: int) -> str:
    total = criterion._total(n_neurons)
    return "distinct patterns" if total is None else f"{count:,} of {total:,} {criterion._unit}"


def heading(data: CoverageData) -> str:
    return "Difference in coverage of" if data.provenance.is_difference else "Coverage of"


def notes(data: CoverageData) -> list[str]:
    made, profile = data.provenance, data.profile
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
    if made.n_not_finite:
        found.append(f"{plural(made.n_not_finite, 'input')} gave NaN or infinite values, which hit nothing.")
    if made.n_patterns_lost:
        found.append(
            f"TKNP is a lower bound: the patterns of {plural(made.n_patterns_lost, 'input')} were overwritten. "
            "Read mon.coverage at least once every million inputs of your own tf.function."
        )
    found += made.warnings
    lowest, highest = data.seen
    idle = [group.key for group, span in data.layout.spans() if (lowest[span] > highest[span]).all()]
    if idle and made.n_inputs > made.n_not_finite:
        found.append(f"No values came from {some(idle)}: it did not run, met only padding, or had no row per input.")
    for criterion in data.hits:
        if keys := [group.key for group in data.layout.groups if not criterion._can_reach(group)]:
            found.append(f"Unreachable under {criterion}, not dead: {some(keys)}, whose one value always scales to 0.")
    return found


def opening(data: CoverageData) -> int:
    """The place of the criterion that a view opens on: the first, unless the default NC would leave maps blank."""
    measured = list(data.hits)
    if measured[0] != NC() or not any(map(_is_averaged, data.layout.groups)):
        return 0
    return next((at for kind in (KMNC, TKNC) for at, it in enumerate(measured) if isinstance(it, kind)), 0)


def why_zero(data: CoverageData, criterion: Criterion) -> str:
    """Why NC is 0% in the layers where averaging is the cause. Empty if there are none."""
    if not isinstance(criterion, NC) or criterion.scaling != "layer":
        return ""
    if data.provenance.is_difference or data.provenance.n_not_finite:
        return ""
    keys = []
    for (group, span), count in zip(data.layout.spans(), data.layer_counts(criterion), strict=True):
        # If channels differ, some output was not constant, and its highest value passed any threshold.
        channels_differ = (data.seen[:, span] != data.seen[:, span.start, None]).any()
        if not count and _is_averaged(group) and channels_differ:
            keys.append(group.key)
    if not keys:
        return ""
    return (
        f"NC is 0% in {some(keys)} because of averaging, not dead neurons: single values there pass "
        f"{criterion.threshold:g} of the layer's range, but a neuron is a whole channel's mean, and no mean did."
    )


def _is_averaged(group: NeuronGroup) -> bool:
    """Whether each neuron is the mean of several values."""
    return None in group.shape or math.prod(size or 1 for size in group.shape) > group.width


def coverage_text(data: CoverageData) -> str:
    layout = data.layout
    totals = [[str(c), shown_whole(data, c), in_units(c, own.count, layout.size)] for c, own in data.hits.items()]
    columns = [shown_by_layer(data, criterion) for criterion in data.bit_hits]
    rows = [["layer", "neurons", *labels(list(data.bit_hits)).values()]]
    for place, group in enumerate(layout.groups):
        rows.append([group.key, f"{group.width:,}", *(column[place] for column in columns)])
    title = f"{heading(data)} {layout.model_name}: {scope(layout, data.provenance.n_inputs)}"
    reasons = filter(None, (why_zero(data, criterion) for criterion in data.hits))
    body = [title, "", *table(totals, "<><"), "", *table(rows), "", *reasons]
    return "\n".join(map(printable, [*body, *footnotes(layout), *notes(data)]))
