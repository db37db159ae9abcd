"""`dxnb.excite`: which neurons are to blame for a change in the loss."""

import inspect
from collections.abc import Sequence
from typing import Any

from dxnb.core.errors import Interrupted
from dxnb.core.types import Model
from dxnb.excitable.result import Excitation
from dxnb.excitable.run import ExcitationRun
from dxnb.model.selection import Selection


def excite(
    model: Model,
    x: Any,
    y: Any = None,
    *,
    perturbed: Any = None,
    eps: Any = None,
    direction: str | None = None,
    domain: Any = None,
    method: str = "path",
    threshold: float = 0.5,
    layers: Selection = None,
    neurons: str = "channel",
    loss: Any = None,
    permutations: int = 200,
    max_points: int = 256,
    steps: int = 16,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Excitation:
    """Share out the change in loss under a perturbation among each layer's neurons, by Shapley value.

    Args:
        model: A Keras or PyTorch model. It is left as it was.
        x: The clean inputs: arrays, tensors or a dataset.
        y: Their labels, as classes, one-hot rows or a regressor's values. A dataset may hold its own.
        perturbed: A perturbed twin for each input. Without it, one is made from the next three arguments.
        eps: How far to move each value, in raw units. By default a tenth of its range in the domain. Like `domain`,
            it may hold one for each column, channel or array of `x`.
        direction: "gradient", the default, moves it by the sign of the loss's gradient. Or "random".
        domain: What a real input can be. By default it is inferred. With `perturbed`, only the inspector reads it.
        method: "path" integrates the gradient, which approximates the Shapley value. "sampled" draws orders of the
            neurons, and gives standard errors. "exact" tries every coalition of up to 16 neurons. "sweep" gives each
            neuron's conductance instead, for all layers at once, which suits a deep model.
        threshold: A neuron is excitable above this share of its layer's largest value for that input.
        layers, neurons: Which layers play, and what a neuron is, as in `dxnb.cover`.
        loss: A loss, its Keras name, or a function of `(y_true, y_pred)` with a value for each input. By default
            cross-entropy from the logits, or squared error for a regressor.
        permutations: For "sampled", how many orders to draw.
        max_points: For "path", the most points on the way. It starts with 4, and doubles them until the values add up.
        steps: For "sweep", in how many steps the input moves from clean to perturbed.
        batch_size: How many rows go through the model at once.
        seed: For the random direction and the sampled orders.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the inputs done so far in `.partial`.
    """
    return excitation_run(**locals()).run()


def excitation_run(*arguments: Any, **options: Any) -> ExcitationRun:
    """The set-up of `excite`, with its defaults."""
    bound = inspect.signature(excite).bind(*arguments, **options)
    bound.apply_defaults()
    try:
        return ExcitationRun(**bound.arguments)
    except KeyboardInterrupt:
        raise Interrupted(None) from None
