"""The `model` and `build` arguments."""

import os
from typing import Any

from dxnb.backends.base import adapt, default_backend, is_model
from dxnb.backends.records import PASS_BUILD
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Model


def live_model(model: Any) -> Model:
    adapt(model)
    return model


def as_model(model: Any) -> Model:
    """A live model, or the name of a file that holds one."""
    if isinstance(model, str | os.PathLike):
        return default_backend().load_model(checks.path("model", model))
    return live_model(model)


def check_build(build: object) -> None:
    if build is not None and (not callable(build) or is_model(build)):
        raise Error(f"build={checks.brief(build)} is no function. {PASS_BUILD}")
