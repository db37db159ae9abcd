"""A second model like the user's, which shares nothing with it."""

import copy
from collections.abc import Callable

import torch

from dxnb.backends.records import PASS_BUILD
from dxnb.backends.torch import state, tensors, tree
from dxnb.core import checks, nests
from dxnb.core.errors import Error, summarize_error, wrap_user_error
from dxnb.core.types import Model

_RESETS = ("reset_parameters", "_reset_parameters")


def built(build: Callable[[], Model]) -> Model:
    with wrap_user_error("build=", "It is called with no arguments."):
        made = build()
    if not isinstance(made, torch.nn.Module):
        raise Error(f"build= returned {checks.brief(made)}. Return a new torch.nn.Module.")
    return tree.unwrapped(made)


@torch.inference_mode(False)
def blank(model: Model, name: str, build: Callable[[], Model] | None) -> Model:
    """On the same device, uncompiled, and with new weights wherever a module can draw its own."""
    if build is not None:
        return built(build).to(state.device_of(model))
    try:
        made = copy.deepcopy(tree.unwrapped(model))
    except Exception as error:
        raise Error(f"PyTorch cannot copy model {name!r}: {summarize_error(error)}. {PASS_BUILD}") from None
    for module in made.modules():
        if reset := next((getattr(module, it) for it in _RESETS if hasattr(module, it)), None):
            reset()
    return made


@torch.inference_mode(False)
def take_weights(model: Model, original: Model, name: str) -> None:
    """And which of them are frozen, and each module's mode."""
    original = tree.unwrapped(original)
    if set(map(id, model.parameters())) & set(map(id, original.parameters())):
        raise Error(f"The copy of model {name!r} shares layers with it, which would be trained. {PASS_BUILD}")
    try:
        model.load_state_dict(original.state_dict())
        for weight, theirs in zip(model.parameters(), original.parameters(), strict=True):
            weight.requires_grad_(theirs.requires_grad)
        for module, source in zip(model.modules(), original.modules(), strict=True):
            module.training = source.training
    except (RuntimeError, ValueError):
        raise Error(f"The copy has other layers than model {name!r}. {PASS_BUILD}") from None


class SerializedModel:
    """A model's weights and the function that builds it. The model itself is never pickled."""

    def __init__(self, model: Model, name: str, build: Callable[[], Model] | None) -> None:
        if build is None:
            raise Error(f"client= does not send model {name!r} as a pickle. {PASS_BUILD}")
        self._build, self._name = build, name
        self._is_on_gpu = state.device_of(model).type == "cuda"
        self._weights = nests.map_structure(
            lambda part: tensors.on_host(part).copy() if torch.is_tensor(part) else part,
            dict(tree.unwrapped(model).state_dict()),
        )

    def unpacked(self) -> Model:
        model = built(self._build)
        saved = {name: torch.tensor(it) if hasattr(it, "shape") else it for name, it in self._weights.items()}
        try:
            model.load_state_dict(saved)
        except RuntimeError:
            raise Error(f"A worker's copy of model {self._name!r} has other layers. {PASS_BUILD}") from None
        return model.cuda() if self._is_on_gpu and torch.cuda.is_available() else model
