"""PNG, WAV and CSV files."""

import csv
import wave
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dxnb.core import shapes

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_png(path: Path, codes: NDArray[Any]) -> None:
    pixels = shapes.channels_last(codes)
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(path, "PNG")


def write_wav(file: Path | BinaryIO, codes: NDArray[np.uint16], sample_rate: int) -> None:
    """`codes` is (samples) or (samples, channels), with 0 for the lowest value."""
    with wave.open(str(file) if isinstance(file, Path) else file, "wb") as sound:
        sound.setparams((codes.size // len(codes), 2, sample_rate, len(codes), "NONE", ""))
        sound.writeframes((codes.astype(np.int32) - 2**15).astype(np.int16).tobytes())


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(map(_cell, header))
        table.writerows(map(_cell, row) for row in rows)


def unguarded(cell: str) -> str:
    """Text as it was before `write_csv` kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _cell(value: Any) -> str:
    if isinstance(value, str):  # A spreadsheet would run a name like =cmd() as a formula.
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else str(value)
    # NumPy prints the shortest digits that read back the same, which for a large whole number are not all of them.
    return str(int(value) if float(value).is_integer() else value)
