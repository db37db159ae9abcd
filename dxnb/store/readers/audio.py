"""Read audio clips at one rate and one length."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dxnb.core.arguments import option
from dxnb.core.domain import Domain
from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import TEXT_OPTIONS, Inputs, ReadOptions, listed
from dxnb.store.readers.lazy import FileArray

EXTENSIONS = (".wav", ".wave", ".flac", ".ogg", ".aif", ".aiff", ".mp3")
_LEVELS = 2**16
_LOUDEST = 1 - 2 / _LEVELS


class _About(NamedTuple):
    """What a WAV file's header says."""

    rate: int
    n_channels: int
    length: int


def _about(file: str) -> _About:
    import soundfile

    with naming(file, "an audio clip"), Path(file).open("rb") as opened, soundfile.SoundFile(opened) as sound:
        if not sound.frames:
            raise ValueError("it has no samples")
        return _About(sound.samplerate, sound.channels, sound.frames)


@dataclasses.dataclass(frozen=True)
class _Decoder:
    """Decodes WAV files to arrays of one rate and length."""

    rate: int
    shape: tuple[int, ...]
    half_range: float
    middle: float

    def __call__(self, file: str) -> NDArray[Any]:
        import soundfile
        import soxr

        with naming(file, "an audio clip"), Path(file).open("rb") as opened:
            samples, rate = soundfile.read(opened, always_2d=True)
            if not np.abs(samples).max() < 16:  # A little over full scale is common, and is clipped.
                raise ValueError("its floating-point samples lie far outside -1 to 1")
        length, n_channels = (*self.shape, 1)[:2]
        if samples.shape[1] != n_channels:
            samples = samples.mean(1, keepdims=True)
        if rate != self.rate:
            samples = soxr.resample(samples, rate, self.rate)
        whole = np.zeros((length, n_channels))
        whole[: len(samples)] = np.round(samples[:length] * _LEVELS / 2) * 2 / _LEVELS
        return np.asarray(self.middle + self.half_range * whole.clip(-1, _LOUDEST), np.float32).reshape(self.shape)


def read_audio(files: list[str], options: ReadOptions) -> Inputs:
    options.refuse_unused("audio clips", "select", *TEXT_OPTIONS)
    abouts = [_about(file) for file in files]
    if (rate := options.sample_rate) is None:
        rates = listed([str(rate) for rate in sorted({it.rate for it in abouts})]).replace("'", "")
        raise options.error_for(
            f"holds audio clips at {rates} Hz, and {option('sample_rate', None)}. "
            f"Pass the rate that the model was trained on, such as {option('sample_rate', abouts[0].rate)}."
        )
    wanted = options.shape or (None,)
    if len(wanted) > 2 or (wanted[1:] and wanted[1] not in (None, 1, 2)):
        raise options.error_for(
            f"holds audio clips, and {option('shape', wanted)} is not one. Pass (samples,) or (samples, channels). A "
            f"model that takes spectrograms needs them made first, or a {option('preprocess')} that makes them."
        )
    lengths = [round(it.length * rate / it.rate) for it in abouts]
    shape = wanted[0] or max(lengths), *(n_channels or 1 for n_channels in wanted[1:])
    low, high = options.scale or (-1, 1)
    changes = {
        f"resampled to {rate:,} Hz": [it.rate != rate for it in abouts],
        "mixed to the mean of their channels": [it.n_channels not in (1, (*shape, 1)[1]) for it in abouts],
        f"cut after {shape[0]:,} samples": [length > shape[0] for length in lengths],
        f"filled up with silence to {shape[0]:,} samples": [length < shape[0] for length in lengths],
    }
    notes = [f"Full scale runs from {low:g} to {high:g}, in 16 bits."]
    notes += [f"Sounds {change}: {sum(flags):,}." for change, flags in changes.items() if any(flags)]
    decode = _Decoder(rate, shape, (high - low) / 2, (high + low) / 2)
    domain = Domain(low, decode.middle + decode.half_range * _LOUDEST, levels=_LEVELS, sample_rate=rate)
    return Inputs(x=FileArray(files, decode, shape), domain=domain, notes=notes)
