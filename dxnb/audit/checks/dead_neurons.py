"""Does a large part of some layer stay at 0 for every input?"""

import numpy as np

from dxnb.audit.checks.base import Check, Limits, Skipped
from dxnb.audit.context import Context
from dxnb.audit.problem import Problem
from dxnb.backends.base import adapt
from dxnb.core.text import percent, percent_of, plural
from dxnb.data import batches

_NOTABLE, _NARROWEST, _FEWEST_INPUTS = 0.4, 4, 200


def run(context: Context, limits: Limits) -> list[Problem] | str:
    profile, adapter = context.profile, adapt(context.model)
    if profile.n_inputs < _FEWEST_INPUTS:
        raise Skipped(f"On under {_FEWEST_INPUTS} inputs, a neuron that is seldom used would pass for dead. Pass more.")
    # A layer that only passes values on would count dead neurons twice, or a picture's blank border.
    keys = {leaf.key for leaf in adapter.leaves() if adapter.is_nonlinear(leaf.layer)}
    layers = [it.key for it in profile._layout.groups if it.key in keys and it.width >= _NARROWEST and not it.squashed]
    if not layers:
        raise Skipped("The model has no hidden layer that ends in an activation, such as ReLU.")
    dead = {key: (profile.low[key] == 0) & (profile.high[key] == 0) for key in layers}
    worst, every = max(dead, key=lambda key: dead[key].mean()), np.concatenate(list(dead.values()))
    sample = context.train if context.has_train else context.test
    inputs = plural(len(sample), "training input" if context.has_train else "test")
    counts = f"{every.sum():,} of {plural(len(every), 'neuron')} ({percent(every.sum(), len(every))})"
    figures = f"{counts} never react to any of {inputs}."
    if dead[worst].mean() < min(_NOTABLE, limits.size) or not every.any():
        return f"{figures} A few unused ones are normal."
    problem = Problem(
        kind="dead_neurons",
        severity=limits.severity(dead[worst].mean()),
        title="Part of the network is never used",
        summary=f"{figures} In layer {worst}, that is {dead[worst].sum():,} of {len(dead[worst]):,}.",
        advice=(
            "If the model is accurate enough, that layer can be smaller. If not, train again with scaled inputs, a "
            "lower learning rate or a leaky activation."
        ),
        index=sample.places,
        among=sample.among,
        code=_code(context, f"x_{sample.among}"),
        details=(
            *(f"Layer {key}: {it.sum():,} of {len(it):,}." for key, it in dead.items() if it.mean() >= _NOTABLE),
            f"Serious where {percent_of(limits.size)} of a layer is dead.",
        ),
        _view="coverage",
    )
    return [problem]


def _code(context: Context, name: str) -> str:
    inputs = f"${name}"
    if context.request.preprocess is not None:
        is_stream = batches.is_stream(getattr(context.request, name))
        each = "(($preprocess(it[0] if isinstance(it, tuple | list) else it),) for it in " + inputs + ")"
        inputs = each if is_stream else f"$preprocess({inputs})"
    criteria = "criteria=[dxnb.NC(0, scaling='none')], layers='activations'"
    return context.calls.call("cover", f"$model, {inputs}, {criteria}", "max_batches")


CHECK = Check("dead_neurons", run, size=0.9, needs=("neurons",))
