"""Messages that hold bytes. labextension/src/shared/binary.ts is the other end."""

import json
from typing import Any


def split(message: Any) -> tuple[Any, list[bytes]]:
    """The message with `{"$buffer": n}` in place of its bytes, and those bytes."""
    buffers: list[bytes] = []

    def without_bytes(part: Any) -> Any:
        if isinstance(part, bytes):
            buffers.append(part)
            return {"$buffer": len(buffers) - 1}
        if isinstance(part, dict):
            return {key: without_bytes(value) for key, value in part.items()}
        return [without_bytes(item) for item in part] if isinstance(part, list | tuple) else part

    return without_bytes(message), buffers


def framed(message: Any) -> bytes:
    """For HTTP: the JSON and then each buffer, every one after its length in four little-endian bytes."""
    data, buffers = split(message)
    parts = [json.dumps(data, allow_nan=False).encode(), *buffers]
    return b"".join(len(part).to_bytes(4, "little") + part for part in parts)
