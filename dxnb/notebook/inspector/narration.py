"""The sentences that say what the perturbation did, who is to blame, and what a reset undoes."""

import numpy as np

from dxnb.core.text import number, percent_of, plural
from dxnb.core.types import Array
from dxnb.generate import summary
from dxnb.model import tasks
from dxnb.notebook import verdicts
from dxnb.notebook.inspector.inspection import FULL, Inspection


def says(inspection: Inspection, output: Array) -> str:
    return verdicts.saying(inspection.excitation_run.task, output, inspection.excitation_run.class_names)


def outputs(inspection: Inspection) -> tuple[Array, Array]:
    activation_pair = inspection.look.played.activation_pair
    return np.asarray(activation_pair.clean.outputs[0]), np.asarray(activation_pair.perturbed.outputs[0])


def agree(inspection: Inspection, left: Array, right: Array) -> bool:
    """A regressor has no prediction to keep or lose, so its outputs always do."""
    task = inspection.excitation_run.task
    return isinstance(task, tasks.Regress) or np.array_equal(*task.predictions(np.stack([left, right])[None])[0])


def cause(inspection: Inspection) -> str:
    look, (clean, perturbed) = inspection.look, outputs(inspection)
    before, after = look.played.figures.losses[0]
    if not look.played.activation_pair.moves.any():
        return "The perturbation changes no neuron, so none is to blame."
    holds = agree(inspection, clean, perturbed) and not isinstance(inspection.excitation_run.task, tasks.Regress)
    old, new = says(inspection, clean), says(inspection, perturbed)
    cause = inspection.findings and inspection.findings.cause(look.input, look.notch / FULL)
    effect = f"The prediction holds: {old}, and then {new}." if holds else f"The perturbation turns {old} into {new}."
    way = "rises" if after > before else "falls" if after < before else "goes"
    label = look.played.batch.labels[0]
    if isinstance(inspection.excitation_run.task, tasks.Classify) and clean.argmax() != label:
        right = summary.prediction(label, inspection.excitation_run.class_names)
        effect += f" It was wrong to begin with: the label is {right}."
    effect = (
        f"The input is {cause}. {effect}"
        if cause and inspection.findings and not inspection.findings.space.is_text
        else effect
    )
    digits = next((count for count in range(3, 7) if number(before, count) != number(after, count)), 3)
    return f"{effect} The loss {way} from {number(before, digits)} to {number(after, digits)}. {_blame(inspection)}"


def _blame(inspection: Inspection) -> str:
    look = inspection.look
    group, values, flags = look.layout.groups[look.layer], look.values[look.span], look.excitable[look.span]
    if not flags.any():
        return f"No neuron of {group.key} adds to it."
    share = values[flags].sum() / values[values > 0].sum()
    are, carry = ("is", "carries") if flags.sum() == 1 else ("are", "carry")
    advice = (
        "refine the layer"
        if inspection.excitation_run.is_sweep and look.layer not in look.refined
        else "add error bars"
    )
    unsettled = "" if look.is_settled else f" Their values do not add up: {advice}."
    return (
        f"In layer {group.key}, {flags.sum():,} of {plural(group.width, 'neuron')} {are} excitable, and {carry} "
        f"{percent_of(share)} of the blame.{unsettled}"
    )


def recovery(inspection: Inspection, reset: Array) -> tuple[str, str]:
    """Whether the prediction came back: "back", "lost" or "", and the same in words."""
    (clean, perturbed), now = outputs(inspection), says(inspection, reset)
    if isinstance(inspection.excitation_run.task, tasks.Regress):
        if not (gap := np.linalg.norm(perturbed - clean)):
            return "", f"the output is {now}"
        undone = 1 - np.linalg.norm(reset - clean) / gap
        return "", f"the output is {now}, " + (f"{percent_of(undone)} of the way back" if undone > 0 else "no nearer")
    if agree(inspection, clean, perturbed):
        return "", f"the model says {now}"
    if agree(inspection, clean, reset):
        return "back", f"the model says {now} again"
    return "lost", f"the model {'still ' if agree(inspection, perturbed, reset) else ''}says {now}"


def story(inspection: Inspection, reset: Array | None) -> dict[str, str]:
    if reset is None:
        return {"outcome": "", "headline": "", "sentence": cause(inspection)}
    outcome, words = recovery(inspection, reset)
    headline = {"back": "The prediction comes back.", "lost": "The prediction does not come back."}.get(outcome, "")
    count, before = int(inspection.look.chosen.sum()), says(inspection, outputs(inspection)[1])
    whose = "its clean activation" if count == 1 else "their clean activations"
    sentence = f"With {plural(count, 'neuron')} reset to {whose}, {words}. Without the reset it says {before}."
    return {
        "outcome": outcome,
        "headline": headline,
        "sentence": sentence if count else "No neuron is chosen. Tick some.",
    }
