"""Read a DataFrame, or a Parquet file that holds one."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dxnb.store.readers.columns import as_inputs, how_to_fill, how_to_leave_out, wanted_names
from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import TEXT_OPTIONS, Inputs, ReadOptions, listed

EXTENSIONS = (".parquet", ".pq")
_UNUSED = ("scale", "sample_rate", *TEXT_OPTIONS)


def read_frame(frame: Any, options: ReadOptions) -> Inputs:
    options.refuse_unused("a DataFrame", *_UNUSED)
    return as_inputs(_columns(frame, options), [], options)


def read_parquet(path: Path, options: ReadOptions) -> Inputs:
    """`path` may be a folder of parts, as Spark and Dask write them."""
    import pandas as pd

    options.refuse_unused("a Parquet file", *_UNUSED)
    with naming(path, "a Parquet file"):
        frame = pd.read_parquet(path.absolute(), engine="pyarrow")
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if asked := [name for name in index if str(name) in {*(options.select or ()), options.labels}]:
        frame = frame.reset_index(asked)
    columns = _columns(frame, options)
    for name, column in columns.items():
        if isinstance(column[0], np.ndarray | list | dict | bytes):
            raise options.error_for(
                f"has lists, records or bytes in column {name!r}. Leave the column out {how_to_leave_out()}, or read "
                "it with pandas and make an array of it."
            )
    left_out = [str(name) for name in index if name not in asked]
    return as_inputs(columns, ([f"Left out as the rows' index: {listed(left_out)}."] if left_out else []), options)


def _columns(frame: Any, options: ReadOptions) -> dict[str, NDArray[Any]]:
    names = [str(name) for name in frame.columns]
    if not len(frame) or not names:
        raise options.error_for("is empty. Pass one with a row for each input.")
    wanted = wanted_names(names, options)
    by_name = dict(zip(names, (column for _, column in frame.items()), strict=True))
    return {name: _values(name, by_name[name], options) for name in wanted}


def _values(name: str, column: Any, options: ReadOptions) -> NDArray[Any]:
    import pandas as pd

    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
    is_missing = np.isnan(column.to_numpy()) if kind in "bif" else column.isna().to_numpy()
    if is_missing.any():
        raise options.error_for(f"has no value in row {column.index[is_missing][0]}, column {name!r}. {how_to_fill()}")
    if kind in "bif":
        return np.asarray(column.to_numpy(), {"b": np.bool_, "i": np.int64, "f": np.float64}[kind])
    values = column.astype(object).infer_objects().to_numpy()
    return np.asarray(values, np.float64 if pd.api.types.infer_dtype(values) == "decimal" else None)
