"""An inspection as the inspector receives it. labextension/src/inspector/scene.ts is the other end."""

from typing import Any

import numpy as np

from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.excitable import summary as excitable_report
from dxnb.generate import summary
from dxnb.model import tasks
from dxnb.notebook import verdicts
from dxnb.notebook.inspector import images, narration, shares
from dxnb.notebook.inspector.blocks import block_names
from dxnb.notebook.inspector.inspection import FULL, Inspection, Look
from dxnb.notebook.inspector.neuron_card import neuron_card
from dxnb.plots import cells
from dxnb.plots.input_views.renderer import InputView


def network(inspection: Inspection) -> dict[str, Any]:
    """All that stays the same."""
    excitation, count = inspection.excitation, inspection.n_inputs
    first = f"The first {plural(count, 'input')} can be chosen." if count < len(excitation) else ""
    return {
        "title": f"Excitable neurons of {excitation._layout.model_name}",
        "layers": cells.described_layers(excitation._layout),
        "blocks": block_names(excitation._layout),
        "inputs": shares.input_names(excitation, count),
        "amountName": "Strength" if inspection.excitation_run.perturber is None else "ε",
        "notches": inspection.notches,
        "notes": [f"{excitable_report.estimator(excitation._settings)}.", first, *excitation.notes],
    }


def scene(inspection: Inspection) -> dict[str, Any]:
    look = inspection.look
    reset = inspection.outputs_with_reset(look.chosen) if look.resets else None
    blocks = block_names(look.layout)
    maps = [shares.as_map(look.layout, look.values, look.excitable, look.chosen, blocks=blocks)]
    lists = [_ranking(inspection, "excitable", look.values, look.excitable)]
    if look.compares:
        maps.append(
            shares.as_map(look.layout, look.activations, look.most_active, look.chosen, look.excitable, blocks=blocks)
        )
        lists.append(_ranking(inspection, "active", look.activations, look.most_active))
    return {
        **{name: getattr(look, name) for name in ("input", "notch", "threshold", "layer", "resets", "compares")},
        "amount": amount(inspection),
        "story": narration.story(inspection, reset),
        **input_view(inspection).sent(),
        "outputs": outputs(inspection, reset),
        "nChosen": int(look.chosen.sum()),
        "maps": maps,
        "lists": lists,
        "strip": _strip(look),
        "method": method(inspection),
        "canRefine": inspection.excitation_run.is_sweep and look.layer not in look.refined,
        "errorBars": _about_error_bars(inspection),
        "neuron": None if look.neuron is None else neuron_card(inspection, look.neuron),
    }


def amount(inspection: Inspection) -> str:
    eps, scale = inspection.excitation._settings["eps"], inspection.look.notch / FULL
    return percent_of(scale) if eps is None else excitable_report.sizes(eps, scale)


def input_view(inspection: Inspection) -> InputView:
    label = summary.prediction(inspection.look.played.batch.labels[0], inspection.excitation_run.class_names)
    return images.of_inputs(inspection, label)


def outputs(inspection: Inspection, reset: Array | None) -> dict[str, Any]:
    task, (clean, perturbed) = inspection.excitation_run.task, narration.outputs(inspection)
    named = {"clean": clean, "perturbed": perturbed} | ({} if reset is None else {"reset": reset})
    rows = [
        (name, ("changed" if not narration.agree(inspection, clean, output) else "")) for name, output in named.items()
    ]
    stacked, label = np.stack(list(named.values())), inspection.look.played.batch.labels[0]
    reach, title = 1.25 * float(np.abs(stacked - clean).max()) or 1, "Class probabilities"
    if isinstance(task, tasks.Regress):
        label, title = clean, f"Outputs (the bars span the clean ones ± {number(reach)})"
    elif isinstance(task, tasks.MultiLabel):
        label = np.resize(label, task.width) > 0.5
    return {"title": title, **verdicts.bars(task, stacked, label, rows, inspection.excitation_run.class_names, reach)}


def neuron_at(look: Look, layer: int, index: int) -> int:
    """A cell that stands for several neurons shows the one with the largest share."""
    group, span = list(look.layout.spans())[layer]
    per_cell = cells.per_cell(group)
    return int(span.start + cells.strongest(look.values[span], per_cell)[index // per_cell])


def error_bars(inspection: Inspection) -> tuple[Array, Array] | None:
    """The layer's sampled values and their standard errors, if there are any."""
    look = inspection.look
    if inspection.excitation_run.estimator.method == "sampled":
        return look.values[look.span], look.played.figures.stderr[0, look.span]
    if look.sampled is None or look.sampled[0] != look.layer:
        return None
    return look.sampled[1].values[0], look.sampled[1].stderr[0]


def _strip(look: Look) -> dict[str, Any]:
    """A layer whose clean output is all 0 has no size to measure its move by. It gets a full bar if it moves."""
    is_from_zero = np.isinf(look.played.relative_changes)
    changes = np.nan_to_num(look.played.relative_changes, posinf=0)
    heights = np.where(is_from_zero, 1, changes / (changes.max() or 1))
    moves = [
        "from all 0" if zero else f"by {number(100 * it, 2)}% of its size"
        for it, zero in zip(changes, is_from_zero, strict=True)
    ]
    peak = int(heights.argmax())
    caption = f"The first layer's output moves {moves[0]}"
    most = f", and that of layer {look.layout.groups[peak].key} most, {moves[peak]}."
    caption += most if peak else ", and no other more."
    return {
        "heights": np.round(255 * heights).astype(np.uint8).tobytes(),
        "moves": moves,
        "caption": caption if heights.any() else "No layer moves.",
    }


def method(inspection: Inspection) -> str:
    """Which game the current layer's values are of, where the model was swept."""
    if not inspection.excitation_run.is_sweep:
        return ""
    if inspection.look.layer in inspection.look.refined:
        return "This layer is refined: Aumann-Shapley values, by method='path'."
    return "From the sweep: conductances, which are not Shapley values."


def _about_error_bars(inspection: Inspection) -> str:
    """Empty where they can be asked for."""
    if inspection.excitation_run.estimator.method == "exact":
        return "These values are exact."
    count = inspection.excitation_run.estimator.permutations
    return (
        f"Whiskers: the Shapley value from {count} sampled orders, ± 2 standard errors."
        if error_bars(inspection)
        else ""
    )


def _ranking(inspection: Inspection, kind: str, values: Array, marked: Array) -> dict[str, Any]:
    look, errors = inspection.look, error_bars(inspection) if kind == "excitable" else None
    ranking = shares.ranking(kind, look.span, values, marked, look.chosen, errors)
    if look.compares and (count := int(marked[look.span].sum())):
        outcome, words = narration.recovery(inspection, inspection.outputs_with_reset(look.in_layer(marked)))
        action = f"Reset the {count:,} {'excitable' if kind == 'excitable' else 'most active'}"
        ranking["trial"] = {"action": action, "outcome": outcome, "verdict": f"Then {words}."}
    return ranking
