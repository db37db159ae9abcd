"""Changes to audio, on clips of shape (n, channels, samples) in which silence is 0."""

import functools

import numpy as np

from dxnb.conditions.base import Condition, Stage, either_way, for_each_row, share, size
from dxnb.conditions.noise import AUDIO_NOISE
from dxnb.core.types import Array

NEEDING_A_RATE = ("shift", "muffle")
_FILTER_ORDER = 4


def speed(clips: Array, faster: Array) -> Array:
    """Play each clip faster or slower from its start, which changes its pitch too. It keeps its length."""
    times = np.arange(clips.shape[-1], dtype=np.float64)
    for channels, own in zip(clips, faster, strict=True):
        for channel in channels:
            channel[:] = np.interp(times * (1 + own), times, channel, right=0)
    return clips


def shift(clips: Array, seconds: Array, *, rate: int) -> Array:
    """Delay each clip by whole samples, and fill the rest with silence."""
    length, shifted = clips.shape[-1], np.zeros_like(clips)
    for row, delay in enumerate(np.rint(np.clip(seconds * rate, -length, length)).astype(int)):
        start, stop = max(delay, 0), length + min(delay, 0)
        shifted[row, :, start:stop] = clips[row, :, start - delay : stop - delay]
    return shifted


def muffle(clips: Array, cutoff: Array, *, rate: int) -> Array:
    """A Butterworth low-pass filter."""
    from scipy import signal

    for own in np.unique(cutoff).tolist():
        clips[cutoff == own] = signal.sosfilt(_low_pass(own, rate), clips[cutoff == own])
    return clips


@functools.lru_cache(maxsize=512)
def _low_pass(cutoff: float, rate: int) -> Array:
    from scipy import signal

    return np.asarray(signal.butter(_FILTER_ORDER, cutoff, fs=rate, output="sos"))


def gain(clips: Array, decibels: Array) -> Array:
    clips *= for_each_row(10 ** (decibels / 20), clips)
    return clips


def clip(clips: Array, cut: Array) -> Array:
    """Flatten the top `cut` of each clip's peak, as an overloaded microphone does."""
    highest = for_each_row((1 - cut) * np.abs(clips).max((1, 2)), clips)
    return np.asarray(np.clip(clips, -highest, highest, out=clips))


def stages(rate: int) -> tuple[Stage, ...]:
    """In the order of applying: the speaker, the room, then the microphone."""
    faster = either_way("sped up {}", "slowed down {}", share)
    later = either_way("delayed {} ms", "started {} ms early", lambda value: size(1000 * value))
    louder = either_way("made {} dB louder", "made {} dB quieter")
    cutoff = Condition("muffle", "cutoff in Hz", lambda hz: f"muffled above {size(hz)} Hz", rate / 2, mildest=rate / 2)
    return (
        Stage(speed, (Condition("speed", "share of the speed", faster, 0.9, is_signed=True),)),
        Stage(functools.partial(shift, rate=rate), (Condition("shift", "seconds", later, 10_000, is_signed=True),)),
        Stage(functools.partial(muffle, rate=rate), (cutoff,)),
        AUDIO_NOISE,
        Stage(gain, (Condition("gain", "dB", louder, 120, is_signed=True),)),
        Stage(clip, (Condition("clip", "share of the peak", lambda cut: f"clipped by {share(cut)} of its peak", 1),)),
    )
