"""One finding of a search: which models have it wrong, and the inspector on one of them."""

from typing import Any

import numpy as np

from dxnb.core.errors import Error
from dxnb.model.decoding import Decoder
from dxnb.notebook.calls import Call
from dxnb.notebook.inspector.inspection import Inspection
from dxnb.notebook.stepper import recipe
from dxnb.notebook.stepper.moment import Moment


def shown(moment: Moment, call: Call) -> dict[str, Any] | None:
    """None unless the stepper shows a finding."""
    if not moment.shows_finding:
        return None
    runners, wrong = moment.search._setting.runners, moment.wrong_models(moment.outputs, moment.label)
    return {
        "seed": moment.seed_number,
        "verdict": _verdict(moment, wrong),
        "models": [{"model": at, "name": runners[at].name} for at in wrong if not runners[at].is_function],
        "code": recipe.of_finding(call, moment.search, moment.seed_number),
    }


def _verdict(moment: Moment, wrong: list[int]) -> str:
    """Without labels nobody knows what is right, only what the models said of the seed."""
    who, label = " and ".join(moment.names[at] for at in wrong), moment.told(moment.label)
    if not moment.fooled(moment.outputs).any():
        return f"Seed {moment.seed_number:,}: every model keeps to {label}, and {who} is the farthest off."
    if moment.has_labels:
        return f"Seed {moment.seed_number:,}: {who} {'is' if len(wrong) == 1 else 'are'} wrong. The label is {label}."
    return (
        f"Seed {moment.seed_number:,}: {who} {'is' if len(wrong) == 1 else 'are'} wrong, "
        f"if the answer on the seed, {label}, still holds."
    )


def inspected(moment: Moment, call: Call, model: int) -> tuple[Inspection, str, str]:
    """The inspection of the finding that is shown, its title and its code."""
    if not moment.shows_finding:
        raise Error("The search has moved on from that finding. Click its card again.")
    runner, suite = moment.search._setting.runners[model], moment.search.suite
    preprocess = runner.preprocess.preprocess if isinstance(runner.preprocess, Decoder) else runner.preprocess
    finding = suite[np.asarray(suite.seed_index == moment.seed_number)]
    inspection = Inspection.of_suite(runner.model, finding, preprocess=preprocess)
    alone = call.of_each_model[model] if call.of_each_model else Call(call.arguments[:1], {})
    line = Call([*alone.arguments, "finding"], alone.options).line("%dnn_excite")
    title = f"{runner.name} on the finding from seed {moment.seed_number:,}"
    return inspection, title, f"{recipe.of_finding(call, moment.search, moment.seed_number)}\n{line}"
