"""A fast digest of arrays and text."""

from collections.abc import Iterable

import numpy as np
import xxhash

from dxnb.core.types import Array


def digest(parts: Iterable[Array | str]) -> str:
    running = xxhash.xxh3_128()  # Ten times as fast as SHA-256, and these guard against mistakes, not forgery.
    for part in parts:
        running.update(part.encode() if isinstance(part, str) else np.ravel(part).view(np.uint8).data)
    return running.hexdigest()
