"""Every use of PyTorch's private API. tests/torch/test_models*.py fail if one changes."""

import contextlib
import sys
from contextlib import AbstractContextManager
from typing import Any

import torch

from dxnb.core.types import Layer, Tensor

# `Module.__call__` runs this attribute in place of the module's hooks and `forward`. `Module.compile` sets it.
CALL_SLOT = "_compiled_call_impl"
# As the `__torch_function__` of a subclass, it makes operations as fast as on a plain tensor.
NO_DISPATCH: Any = torch._C._disabled_torch_function_impl


def plain_call(module: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The module's hooks and its `forward`."""
    return module._call_impl(*args, **kwargs)


def unseen_by_modes() -> AbstractContextManager[Any]:
    """Around dxnb's own operations in the middle of a model's call."""
    manager: AbstractContextManager[Any] = torch._C.DisableTorchFunction()
    return manager


def n_writes(tensor: Tensor) -> int:
    """It goes up with each change in place. A tensor of `inference_mode` keeps no count."""
    return 0 if tensor.is_inference() else int(tensor._version)


def in_backward_pass() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def own_buffers(module: Layer) -> dict[str, Tensor | None]:
    """The very dict that the module reads them from."""
    buffers: dict[str, Tensor | None] = module._buffers
    return buffers


def is_registered(module: Layer, name: str) -> bool:
    """As a module, a parameter or a buffer, which a plain attribute of that name would hide."""
    return name in module._modules or name in module._parameters or name in module._buffers


def has_hooks(module: Layer) -> bool:
    """One of the user's may change what the module takes or gives."""
    return bool(module._forward_hooks or module._forward_pre_hooks)


def compiled_original(module: Layer) -> Layer | None:
    """What `torch.compile` was given, if it returned this module."""
    return module._modules.get("_orig_mod") if isinstance(module._modules, dict) else None


def is_compiler_loaded() -> bool:
    """Until it is, nothing has been compiled. Loading it takes seconds."""
    return "torch._dynamo" in sys.modules


def uncompiled() -> AbstractContextManager[Any]:
    """Compiled modules and functions run as they were written."""
    return torch.compiler.set_stance("force_eager") if is_compiler_loaded() else contextlib.nullcontext()
