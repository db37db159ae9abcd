"""Turn PyTorch's errors into dxnb's."""

import contextlib
from collections.abc import Iterator

import torch

from dxnb.core.errors import ModelError, OutOfMemory, summarize_error

_FULL_HOST = ("DefaultCPUAllocator", "out of memory")


@contextlib.contextmanager
def translating(n_rows: int | None = None) -> Iterator[None]:
    """Raise OutOfMemory or ModelError. PyTorch's layers refuse an input with any of these three types."""
    try:
        yield
    except (RuntimeError, IndexError, AssertionError) as error:
        if is_out_of_memory(error):
            raise OutOfMemory(n_rows) from None
        raise ModelError(summarize_error(error)) from error


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _FULL_HOST)
