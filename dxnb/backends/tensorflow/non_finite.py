"""Say that a model's output is NaN or infinite, and why."""

import numpy as np

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.types import Model

OPENING = "The output of"


def broken_weight(model: Model) -> str | None:
    """The path of the first weight that holds NaN or infinity."""
    floats = (weight for weight in model.weights if keras.backend.is_float_dtype(weight.dtype))
    return next((weight.path for weight in floats if not np.isfinite(weight.numpy().astype(np.float64)).all()), None)


def note(name: str, model: Model, which: str, consequence: str) -> str:
    """`which` names the inputs, such as "3 seeds"."""
    weight = broken_weight(model)
    cause = f"Its weight {weight!r} is not finite." if weight else "Look for a log, root or division, or an overflow."
    return f"{OPENING} {name} is NaN or infinite for {which}, {consequence}. {cause}"
