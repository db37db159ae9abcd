"""An array whose rows lie in files."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FileArray:
    """Indexing reads the files that it needs, and gives a plain array."""

    files: Sequence[str]
    decode: Callable[[str], NDArray[Any]]
    row_shape: tuple[int, ...]
    dtype: np.dtype[Any] = dataclasses.field(default_factory=lambda: np.dtype(np.float32))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.files), *self.row_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.decode, self.files)

    def __getitem__(self, key: Any) -> Any:
        rows, *rest = key if isinstance(key, tuple) else (key,)
        if rows is None or rows is Ellipsis:
            return self[:][key]
        places = np.asarray(range(len(self))[rows] if isinstance(rows, slice) else np.arange(len(self))[rows])
        values = np.empty((places.size, *self.row_shape), self.dtype)
        for row, place in enumerate(places.flat):
            values[row] = self.decode(self.files[place])
        return values.reshape(places.shape + self.row_shape)[(*[slice(None)] * places.ndim, *rest)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"<{self.dtype} array of shape {self.shape}, in files; np.asarray reads it all>"
