"""An audio clip as a waveform over its spectrogram, and as a file that a browser plays."""

import io

import numpy as np

from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.store import writers

_SIDE, _WAVE_HEIGHT = 192, 64
_FRAME, _DECIBELS = 256, 70
_SLATE = 84, 110, 122
_LONGEST_PLAYED = 2**20  # Samples.
KEY = "Each sound is its waveform over its spectrogram, at its own scale: time runs right, and pitch up."


def picture(samples: Array) -> Array:
    """Of the loudest channel, scaled to its own peak, or a quiet change would be a flat line."""
    channels = samples.reshape(len(samples), -1).astype(np.float64)
    samples = channels[:, channels.std(0).argmax()]
    samples = samples / (np.abs(samples).max() or 1)
    return np.concatenate([_waveform(samples), _spectrogram(samples)])


def _waveform(samples: Array) -> Array:
    starts = np.arange(_SIDE) * len(samples) // _SIDE
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    heights, half_a_pixel = np.linspace(1.05, -1.05, _WAVE_HEIGHT)[:, None], 1.1 / _WAVE_HEIGHT
    is_inked = (heights >= low - half_a_pixel) & (heights <= high + half_a_pixel)
    return np.where(is_inked[..., None], _SLATE, 255).astype(np.uint8)


def _spectrogram(samples: Array) -> Array:
    from matplotlib import colormaps

    centres = np.arange(_SIDE) * len(samples) // _SIDE
    frames = np.pad(samples, _FRAME // 2)[centres[:, None] + np.arange(_FRAME)]
    strength = np.abs(np.fft.rfft(frames * np.hanning(_FRAME)))[:, : _SIDE - _WAVE_HEIGHT]
    level = 1 + 20 * np.log10(np.maximum(strength / (strength.max() or 1), 1e-9)) / _DECIBELS
    return np.asarray(colormaps["magma"](level.clip(0, 1).T[::-1], bytes=True)[..., :3])


def wav(samples: Array, space: Space) -> bytes | None:
    """At its true loudness. None where the rate is not known."""
    if space.sample_rate is None:
        return None
    reach = max(-space.low.min(), space.high.max())
    if space.low.min() < 0 and reach <= 2**15:  # Samples from -1 to 1, or the whole numbers of 16 bits.
        codes = samples * (2**15 if reach <= 2 else 1) + 2**15
    else:
        codes = space.in_spans(samples - space.low) * 65535
    file = io.BytesIO()
    writers.write_wav(file, np.round(codes[:_LONGEST_PLAYED].clip(0, 65535)).astype(np.uint16), space.sample_rate)
    return file.getvalue()
