"""Write a suite as files that other programs open, with no value changed on the way."""

import collections
import functools
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dxnb.core import shapes
from dxnb.core.arguments import option
from dxnb.core.errors import Error, summarize_error, warn
from dxnb.core.types import Array
from dxnb.data.encoding import Encoding
from dxnb.data.space import Space
from dxnb.generate import summary
from dxnb.generate.suite_data import SuiteData
from dxnb.store import writers
from dxnb.store.atomic import new_folder

if TYPE_CHECKING:
    from dxnb.generate.suite import Suite

_TABLE, _EXACT_TABLE, _ARRAYS = "findings.csv", "findings.parquet", "findings.npz"
_LARGEST_16_BITS = 2**16 - 1


def export(suite: "Suite", folder: Path, sample_rate: int | None) -> Path:
    space = suite._data.space
    sample_rate = sample_rate or (space.sample_rate if _fits(space, _LARGEST_16_BITS) else None)
    is_table = space.is_table and sample_rate is None
    with new_folder(folder) as draft:
        if space.encoding and not space.encoding.is_plain:
            names = [_write_encoded(suite._data, space.encoding, draft)] * len(suite)
        elif is_table:
            names = [_TABLE] * len(suite)
            writers.write_csv(draft / _TABLE, _column_names(suite._data), suite.inputs)
        else:
            extension, write = _writer(suite, space, sample_rate)
            names = [f"{stem}.{extension}" for stem in _stems(suite)]
            for name, finding in zip(names, suite.inputs, strict=True):
                write(draft / name, finding)
        _write_index(suite, names, draft / "index.csv")
    return folder


def frame_of(suite: SuiteData) -> Any:
    import pandas

    if not (suite.space.is_table or suite.space.is_text):
        raise Error(
            "to_frame() is for tables and text, and these findings are neither. Take .inputs, or call export()."
        )
    if suite.encoding:
        return suite.encoding.frame(suite.findings.inputs)
    return pandas.DataFrame(suite.findings.inputs, columns=_column_names(suite), copy=True)


def _column_names(suite: SuiteData) -> list[str]:
    return suite.feature_names or [f"x{column}" for column in range(suite.space.shape[0])]


def _write_encoded(suite: SuiteData, encoding: Encoding, folder: Path) -> str:
    """Gives the file's name. A CSV file cannot tell "007" from 7, or "NA" from a blank, and a Parquet file can."""
    if not (encoding.is_text or (encoding.is_table and encoding.size == len(encoding.fields))):
        parts = encoding.by_name(suite.findings.inputs, missing="")
        prefix = "x" if encoding.container == "list" else ""
        with zipfile.ZipFile(folder / _ARRAYS, "w") as zipped:  # np.savez keeps some names for its own arguments.
            for name, part in parts.items():
                with zipped.open(f"{prefix}{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, part.astype(str) if part.dtype == object else part, allow_pickle=False)
        return _ARRAYS
    table = frame_of(suite).rename(columns=str)
    columns = [map(_cell, column.astype(object), column.isna()) for _, column in table.items()]
    # A lone column gets the seeds' numbers beside it, or a reader could take a mark in its text for the separator.
    beside = {"seed": suite.findings.seed_index} if len(columns) == 1 else {}
    writers.write_csv(folder / _TABLE, [*table.columns, *beside], zip(*columns, *beside.values(), strict=True))
    try:
        table.to_parquet(folder / _EXACT_TABLE, engine="pyarrow", index=False)
    except (TypeError, ValueError) as error:
        warn(f"The findings are written as a CSV file alone, since Parquet cannot hold them: {summarize_error(error)}.")
    return _TABLE


def _cell(value: Any, is_missing: bool) -> Any:
    return "" if is_missing else value if type(value) in (int, float) else str(value)


def _stems(suite: "Suite") -> Iterator[str]:
    """A joined suite may have several findings of one seed's number."""
    digits, seen = len(str(len(suite.outcomes) - 1)), collections.Counter[int]()
    for index in suite.seed_index.tolist():
        seen[index] += 1
        yield f"seed{index:0{digits}}" + (f"-{seen[index]}" if seen[index] > 1 else "")


def _writer(suite: "Suite", space: Space, sample_rate: int | None) -> tuple[str, Callable[[Path, Array], None]]:
    if np.isnan(suite.inputs).any():
        warn("The findings have missing values, which no PNG or WAV file holds, so they are written as .npy files.")
    elif sample_rate is not None:
        if not (shapes.is_sound(space.shape) and _fits(space, _LARGEST_16_BITS)):
            raise Error(
                f"{option('sample_rate', sample_rate)} asks for 16-bit WAV files, which cannot hold inputs of shape "
                f"{space.shape} in {suite.domain}. Search waveforms with levels=65536, or leave sample_rate out."
            )
        return "wav", lambda path, x: writers.write_wav(path, _coded(x, space, _LARGEST_16_BITS), sample_rate)
    elif space.sample_rate:
        warn(
            f"A WAV file cannot hold sounds in {suite.domain} exactly, and rounding could undo a finding, so they are "
            "written as .npy files. For WAV, search in a domain with levels=65536."
        )
    elif space.image_size:
        n_channels = shapes.channels_last(np.empty(space.shape, bool)).shape[2]
        for largest, most_channels in ((255, 4), (_LARGEST_16_BITS, 1)):
            if n_channels <= most_channels and _fits(space, largest):
                return "png", functools.partial(_write_png, space, largest)
        warn(
            f"A PNG file cannot hold inputs of shape {space.shape} in {suite.domain} exactly, and rounding could undo "
            "a finding, so they are written as .npy files. For PNG, search in a domain with levels=256."
        )
    return "npy", lambda path, x: np.save(path, x, allow_pickle=False)


def _write_png(space: Space, largest: int, path: Path, x: Array) -> None:
    writers.write_png(path, _coded(x, space, largest))


def _fits(space: Space, largest: int) -> bool:
    """Is every level one of the codes 0 to `largest`, spread from low to high?"""
    return bool(space.gap.all() and (largest % np.round(space.span / space.gap) == 0).all())


def _coded(x: Array, space: Space, largest: int) -> Array:
    codes: Array = np.round((x - space.low) / space.span * largest)
    return codes.astype(np.min_scalar_type(largest))


def _write_index(suite: "Suite", files: list[str], path: Path) -> None:
    def told(value: Array) -> Any:
        if value.dtype.kind == "f":
            return value[()] if not value.ndim else " ".join(map(str, value))
        return summary.prediction(value, suite._data.class_names)

    header = ["file", "seed", "label", *(f"{name} says" for name in suite.model_names), "odd one out"]
    columns: list[Iterable[Any]] = [files, suite.seed_index, map(told, suite.labels)]
    columns += [map(told, suite.predictions[:, model]) for model in range(len(suite.model_names))]
    columns += [suite.odd_one_out, suite.steps, *(suite.distance(norm).astype(np.float32) for norm in (2, np.inf))]
    header += ["steps", "l2", "linf"]
    if suite.causes is not None:
        header += ["cause", "cause as JSON"]
        columns += [(summary.cause(suite, at) for at in range(len(suite))), map(json.dumps, suite.causes)]
    writers.write_csv(path, header, zip(*columns, strict=True))
