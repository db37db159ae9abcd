"""An inspection as the inspector receives it. labextension/src/inspector/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.coverage.report import plural
from dxnb.excitable import report as excitable_report
from dxnb.generate import report, tasks
from dxnb.model.runtime import Array
from dxnb.notebook import cells, pictures, verdicts
from dxnb.notebook.inspector import narration, portraits
from dxnb.notebook.inspector.inspection import FULL, Inspection, Look
from dxnb.notebook.inspector.portraits import Portrait

_N_LISTED, _N_STRONGEST = 8, 6
_LEVELS, _NEGATIVE, _MARKED, _CHOSEN = 31, 32, 64, 128  # What a cell's byte holds.


def network(inspection: Inspection) -> dict[str, Any]:
    """All that stays the same."""
    excitation, count = inspection.excitation, inspection.n_inputs

    def told(prediction: Array) -> str:
        return report.prediction(prediction, inspection.study.class_names)

    def entry(at: int) -> str:
        broken = f" → {told(excitation.perturbed_predictions[at])}" if inspection.is_broken[at] else ""
        return f"#{at}: {told(excitation.predictions[at])}{broken}"

    first = f"The first {plural(count, 'input')} can be chosen." if count < len(excitation) else ""
    return {
        "title": f"Excitable neurons of {excitation._layout.model_name}",
        "layers": cells.described_layers(excitation._layout),
        "inputs": [entry(at) for at in range(count)],
        "amountName": "Strength" if inspection.study.perturber is None else "ε",
        "notches": inspection.notches,
        "notes": [f"{excitable_report.estimator(excitation._settings)}.", first, *excitation.notes],
    }


def scene(inspection: Inspection) -> dict[str, Any]:
    look = inspection.look
    reset = inspection.outputs_with_reset(look.chosen) if look.resets else None
    maps = [_map(look, look.values, look.excitable)]
    lists = [_ranking(inspection, "excitable", look.values, look.excitable)]
    if look.compares:
        maps.append(_map(look, look.activations, look.most_active))
        lists.append(_ranking(inspection, "active", look.activations, look.most_active))
    return {
        **{name: getattr(look, name) for name in ("input", "notch", "threshold", "layer", "resets", "compares")},
        "amount": amount(inspection),
        "story": narration.story(inspection, reset),
        "pictures": _sent(input_portraits(inspection)),
        "outputs": outputs(inspection, reset),
        "nChosen": int(look.chosen.sum()),
        "maps": maps,
        "lists": lists,
        "errorBars": _about_error_bars(inspection),
        "neuron": None if look.neuron is None else _neuron(inspection, look.neuron),
    }


def amount(inspection: Inspection) -> str:
    eps, scale = inspection.excitation._settings["eps"], inspection.look.notch / FULL
    return f"{scale:.0%}" if eps is None else excitable_report.sizes(eps, scale)


def input_portraits(inspection: Inspection) -> list[Portrait]:
    label = report.prediction(inspection.look.played.batch.labels[0], inspection.study.class_names)
    return portraits.of_inputs(inspection, label)


def _sent(shown: list[Portrait]) -> list[dict[str, Any]]:
    return [
        {"name": name, "caption": caption, "png": None if picture is None else pictures.png(picture, pictures.LARGE)}
        for name, caption, picture in shown
    ]


def outputs(inspection: Inspection, reset: Array | None) -> dict[str, Any]:
    task, (clean, perturbed) = inspection.study.task, narration.outputs(inspection)
    named = {"clean": clean, "perturbed": perturbed} | ({} if reset is None else {"reset": reset})
    rows = [(name, "changed" * (not narration.agree(inspection, clean, output))) for name, output in named.items()]
    stacked, label = np.stack(list(named.values())), inspection.look.played.batch.labels[0]
    reach, title = 1.25 * float(np.abs(stacked - clean).max()) or 1, "Class probabilities"
    if isinstance(task, tasks.Regress):
        label, title = clean, f"Outputs (the bars span the clean ones ± {reach:.3g})"
    elif isinstance(task, tasks.MultiLabel):
        label = np.resize(label, task.width) > 0.5
    return {"title": title, **verdicts.bars(task, stacked, label, rows, inspection.study.class_names, reach)}


def _map(look: Look, values: Array, marked: Array) -> dict[str, Any]:
    parts, figures, chosen = [], [], look.chosen
    for group, span in look.layout.spans():
        shown = span.start + cells.strongest(values[span], cells.per_cell(group))
        sizes = np.ceil(_LEVELS * np.abs(values[shown]) / (np.abs(values[span]).max() or 1))
        flags = [cells.pooled(flags[span].astype(float), cells.per_cell(group)) > 0 for flags in (marked, chosen)]
        parts.append(sizes.clip(0, _LEVELS) + _NEGATIVE * (values[shown] < 0) + _MARKED * flags[0] + _CHOSEN * flags[1])
        both = f"{(marked & look.excitable)[span].sum():,}/" * (marked is not look.excitable)
        figures.append(f"{both}{marked[span].sum():,}")
    return {"cells": np.concatenate(parts).astype(np.uint8).tobytes(), "figures": figures}


def neuron_at(look: Look, layer: int, index: int) -> int:
    """A cell that stands for several neurons shows the one with the largest share."""
    group, span = list(look.layout.spans())[layer]
    per_cell = cells.per_cell(group)
    return int(span.start + cells.strongest(look.values[span], per_cell)[index // per_cell])


def error_bars(inspection: Inspection) -> tuple[Array, Array] | None:
    """The layer's sampled values and their standard errors, if there are any."""
    look = inspection.look
    if inspection.study.estimator.method == "sampled":
        return look.values[look.span], look.played.figures.stderr[0, look.span]
    if look.sampled is None or look.sampled[0] != look.layer:
        return None
    return look.sampled[1].values[0], look.sampled[1].stderr[0]


def _about_error_bars(inspection: Inspection) -> str:
    """Empty where they can be asked for."""
    if inspection.study.estimator.method == "exact":
        return "These values are exact."
    count = inspection.study.estimator.permutations
    return f"Whiskers: the Shapley value from {count} sampled orders, ± 2 standard errors." * bool(
        error_bars(inspection)
    )


def ranked(look: Look, values: Array) -> Array:
    """The layer's highest, as indices within it."""
    return np.argsort(-values[look.span], kind="stable")[:_N_LISTED]


def _ranking(inspection: Inspection, kind: str, values: Array, marked: Array) -> dict[str, Any]:
    look, errors = inspection.look, error_bars(inspection) if kind == "excitable" else None
    own, first, chosen = values[look.span], look.span.start, look.chosen
    order = ranked(look, values).tolist()
    ends = [errors[0][order] + side * errors[1][order] for side in (-2, 2)] if errors else []
    low, high = min(0, np.min([own[order], *ends])), max(0, np.max([own[order], *ends]))

    def text(index: int) -> str:
        if not errors:
            return f"{own[index]:.3g}"
        sampled = f"{errors[0][index]:.3g} ± {2 * errors[1][index]:.1g}"
        return sampled if inspection.study.estimator.method == "sampled" else f"{own[index]:.3g} ({sampled})"

    def along(value: float) -> float:
        return float((value - low) / (high - low or 1))

    count, outcome = int(marked[look.span].sum()), ("", "")
    if look.compares and count:
        outcome = narration.recovery(inspection, inspection.outputs_with_reset(look.in_layer(marked)))
    what = "excitable" if kind == "excitable" else "most active"
    return {
        "kind": kind,
        "title": "By what each adds to the loss" if kind == "excitable" else "By activation",
        "action": f"Reset the {count:,} {what}" if count else "",
        "outcome": outcome[0],
        "verdict": outcome[1] and f"Then {outcome[1]}.",
        "zero": along(0),
        "rows": [
            {
                "neuron": first + index,
                "name": f"#{index}",
                "text": text(index),
                "end": along(own[index]),
                "whisker": [along(end[place]) for end in ends] or None,
                "isMarked": bool(marked[first + index]),
                "isChosen": bool(chosen[first + index]),
            }
            for place, index in enumerate(order)
        ],
    }


def _neuron(inspection: Inspection, neuron: int) -> dict[str, Any]:
    look = inspection.look
    (layer, index), (clean, perturbed) = look.layout.place_of(neuron), portraits.feature_maps(inspection, neuron)
    values = inspection.excitation._figures.values[: inspection.n_inputs, neuron]
    strongest = [at for at in np.argsort(-values, kind="stable")[:_N_STRONGEST].tolist() if values[at] > 0]
    among = f"{plural(inspection.n_inputs, 'input')}" + " under the first perturbation" * (look.notch != FULL)
    moves = "Its activation" if clean.size == 1 else "Its mean activation"
    return {
        "neuron": neuron,
        "layer": layer,
        "index": index,
        "title": f"{look.layout.groups[layer].key}, neuron {index}",
        "facts": f"{moves} goes from {clean.mean():.3g} to {perturbed.mean():.3g}. It adds "
        f"{look.values[neuron]:.3g} to the loss, so it is {'' if look.excitable[neuron] else 'not '}excitable.",
        "isChosen": bool(look.chosen[neuron]),
        "maps": _sent(portraits.of_feature_maps(clean, perturbed)),
        "caption": f"Excited most by these, of {among}, with what it adds to their loss"
        if strongest
        else f"It adds to the loss for none of {among}.",
        "inputs": [
            {"input": at, "value": f"{values[at]:.2g}", **portraits.thumbnail(inspection, at)} for at in strongest
        ],
    }
