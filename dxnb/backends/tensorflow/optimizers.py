"""A new optimizer like the user's, for a copy of the model."""

from collections.abc import Callable
from typing import Any

from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.runtime import keras

WeightPairs = list[tuple[Any, Any]]  # Each trainable weight of the copy, and the one that the optimizer knows it by.


def fresh(optimizer: Any, weights: WeightPairs, named: Callable[[list[Any]], dict[str, Any]]) -> Any:
    """With no state, and without its loss scaling. `named` gives the user's own classes among some objects."""
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    if hasattr(optimizer, "optimizers"):  # A MultiOptimizer goes by weights' paths, which a copy need not share.
        theirs = [internals.inner_optimizer_for(optimizer, known) for _, known in weights]
        copies = {id(inner): fresh(inner, weights, named) for inner in {id(it): it for it in theirs}.values()}
        chosen = {id(weight): copies[id(inner)] for (weight, _), inner in zip(weights, theirs, strict=True)}
        return type(optimizer)(lambda weight: chosen[id(weight)], optimizer.loss_scale_factor)
    rate = internals.rate_of(optimizer)
    if callable(rate) and not isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
        config = {**internals.config_without_rate(optimizer), "learning_rate": rate}
    else:
        config = optimizer.get_config()
    made = type(optimizer).from_config(config, named([optimizer, *vars(optimizer).values()]))
    if exempt := [weight for weight, known in weights if internals.is_exempt_from_decay(optimizer, known)]:
        made.exclude_from_weight_decay(var_list=exempt)
    return made


def fixed_rates(optimizer: Any) -> list[Any]:
    """The variables that hold its learning rates, where those follow no schedule or function."""
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    rates = map(internals.rate_of, getattr(optimizer, "optimizers", [optimizer]))
    return [rate for rate in rates if isinstance(rate, keras.Variable)]
