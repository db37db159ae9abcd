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
from dxnb.notebook.inspector.inspection import FULL, Inspection, Look
from dxnb.plots import cells
from dxnb.plots.input_views.renderer import InputView

_N_STRONGEST = 6


def network(inspection: Inspection) -> dict[str, Any]:
    """All that stays the same."""
    excitation, count = inspection.excitation, inspection.n_inputs
    first = f"The first {plural(count, 'input')} can be chosen." if count < len(excitation) else ""
    return {
        "title": f"Excitable neurons of {excitation._layout.model_name}",
        "layers": cells.described_layers(excitation._layout),
        "inputs": shares.input_names(excitation, count),
        "amountName": "Strength" if inspection.excitation_run.perturber is None else "ε",
        "notches": inspection.notches,
        "notes": [f"{excitable_report.estimator(excitation._settings)}.", first, *excitation.notes],
    }


def scene(inspection: Inspection) -> dict[str, Any]:
    look = inspection.look
    reset = inspection.outputs_with_reset(look.chosen) if look.resets else None
    maps = [shares.as_map(look.layout, look.values, look.excitable, look.chosen)]
    lists = [_ranking(inspection, "excitable", look.values, look.excitable)]
    if look.compares:
        maps.append(shares.as_map(look.layout, look.activations, look.most_active, look.chosen, look.excitable))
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
        "errorBars": _about_error_bars(inspection),
        "neuron": None if look.neuron is None else _neuron(inspection, look.neuron),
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


def _neuron(inspection: Inspection, neuron: int) -> dict[str, Any]:
    look = inspection.look
    (layer, index), (clean, perturbed) = look.layout.place_of(neuron), images.feature_maps(inspection, neuron)
    values = inspection.excitation._figures.values[: inspection.n_inputs, neuron]
    strongest = [at for at in np.argsort(-values, kind="stable")[:_N_STRONGEST].tolist() if values[at] > 0]
    among = f"{plural(inspection.n_inputs, 'input')}" + (" under the first perturbation" if look.notch != FULL else "")
    moves = "Its activation" if clean.size == 1 else "Its mean activation"
    return {
        "neuron": neuron,
        "layer": layer,
        "index": index,
        "title": f"{look.layout.groups[layer].key}, neuron {index}",
        "facts": f"{moves} goes from {number(clean.mean())} to {number(perturbed.mean())}. It adds "
        f"{number(look.values[neuron])} to the loss, so it is {'' if look.excitable[neuron] else 'not '}excitable.",
        "isChosen": bool(look.chosen[neuron]),
        "maps": [captioned.sent() for captioned in images.of_feature_maps(clean, perturbed)],
        "caption": f"Excited most by these, of {among}, with what it adds to their loss"
        if strongest
        else f"It adds to the loss for none of {among}.",
        "inputs": [
            {"input": at, "value": number(values[at], 2), **images.thumbnail(inspection, at)} for at in strongest
        ],
    }
