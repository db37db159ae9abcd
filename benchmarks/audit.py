"""Check a suite from its exported files, with NumPy and Keras alone."""

import csv
import tempfile
import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

import dxnb
from dxnb.core.types import Array, Model

_ROUNDING = 1e-6


def exported(suite: dxnb.Suite) -> Array:
    """The findings as another program reads them back."""

    def samples(path: Path) -> Array:
        with wave.open(str(path)) as sound:
            return np.asarray(np.frombuffer(sound.readframes(sound.getnframes()), "<i2") / np.float32(2**15))

    with tempfile.TemporaryDirectory() as name:
        folder = suite.export(name)
        if suite.domain.names:
            return np.array(list(csv.reader((folder / "findings.csv").read_text().splitlines()))[1:], float)
        if suite.domain.sample_rate:
            return np.stack([samples(path) for path in sorted(folder.glob("*.wav"))])
        pixels = np.stack([np.atleast_3d(np.asarray(Image.open(path))) for path in sorted(folder.glob("*.png"))])
        return np.asarray(pixels / np.float32(255))


def disagree(models: Iterable[Model], x: Array, tolerance: float | None = None) -> Array:
    batches = np.array_split(x, 1 + x.size // 2**18)
    outputs = np.stack([np.concatenate([model(it, training=False) for it in batches if len(it)]) for model in models])
    return np.asarray(
        np.ptp(outputs[..., 0], axis=0) > tolerance if tolerance else np.ptp(outputs.argmax(2), axis=0) > 0
    )


def obey(constraint: object, x: Array, seeds: Array, domain: dxnb.Domain) -> Array:
    change, axes = x - seeds, tuple(range(1, x.ndim))
    is_fine = (x >= np.array(domain.low)) & (x <= np.array(domain.high))
    if isinstance(constraint, dxnb.Ball):
        is_fine &= np.abs(change) <= constraint.eps + _ROUNDING
    elif isinstance(constraint, dxnb.Occlusion):
        top, left, height, width = (int(it or 0) for it in vars(constraint).values())
        change[:, top : top + height, left : left + width] = 0
        is_fine &= change == 0
    elif isinstance(constraint, dxnb.Blackout):
        is_fine &= change <= 0
    elif isinstance(constraint, dxnb.Lighting):
        offset = np.abs(change).max(axes, keepdims=True) * np.sign(change.sum(axes, keepdims=True))
        is_fine &= (np.abs((seeds + offset).clip(0, 1) - x) < _ROUNDING) & (np.abs(offset) <= (constraint.limit or 1))
    else:
        assert isinstance(constraint, dxnb.Features)
        free, grows = (np.isin(domain.names, names or []) for names in (constraint.free, constraint.increase))
        is_fine &= (change == 0) | ((free | (grows & (change > 0))) & (x % 1 == 0))
    return np.asarray(is_fine.all(axes))
