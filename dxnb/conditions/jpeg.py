"""JPEG compression, by Pillow's own encoder."""

import io

import numpy as np

from dxnb.conditions.base import Condition, Stage, size
from dxnb.core.types import Array

_BEST = 100


def jpeg(images: Array, quality: Array) -> Array:
    """Three channels are compressed as RGB, and any other number of them one by one."""
    pixels = np.rint(np.clip(images, 0, 1) * 255).astype(np.uint8)
    for image, own in zip(pixels, quality, strict=True):
        for part in [np.moveaxis(image, 0, 2)] if len(image) == 3 else image:
            part[...] = _compressed(part, max(1, round(own)))
    return np.asarray(pixels / np.float32(255))


def _compressed(pixels: Array, quality: int) -> Array:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file, formats=["JPEG"]))


def _describe(quality: float) -> str:
    return f"saved as JPEG at quality {size(quality)}"


JPEG = Stage(jpeg, (Condition("jpeg", "quality", _describe, _BEST, mildest=_BEST, finest=1),))
