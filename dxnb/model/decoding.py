"""Hand a model, or its `preprocess`, the user's own inputs in place of the numbers that a search moves."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import ModelAdapter, is_tensor, xp
from dxnb.core import nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error, wrap_user_error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data import batches
from dxnb.data.encoding import Encoding
from dxnb.data.fields import NUMBER

AS_X = "It is called with a batch of inputs in the form of x, and must return the model's."


@dataclasses.dataclass(frozen=True)
class Decoder:
    """It takes the place of a runner's `preprocess`, and holds the user's own."""

    encoding: Encoding | None
    form: str  # In which the inputs are handed on: "split", or a key of `_ON_THE_HOST`.
    preprocess: Callable[[Any], Nest] | None = None

    @property
    def is_eager(self) -> bool:
        """Does it work in Python? Then it cannot be traced, and has no gradient."""
        return self.form != "split"

    def __call__(self, x: Tensor) -> Nest:
        inputs = self._on_the_host(x) if self.is_eager else self._split(x)
        if self.preprocess is None:
            return inputs
        made = self.preprocess(inputs)
        return as_tensors(made) if self.is_eager else made

    def _split(self, x: Tensor) -> Nest:
        assert self.encoding is not None
        pairs = zip(self.encoding.fields, self.encoding.spans, strict=True)
        return self.encoding.packed([xp.reshape(x[:, span], [-1, *field.shape]) for field, span in pairs])

    def _on_the_host(self, x: Tensor) -> Nest:
        rows = xp.to_numpy(x) if is_tensor(x) else np.array(x)
        return rows if self.encoding is None else _ON_THE_HOST[self.form](self.encoding, rows)


def _tensors(encoding: Encoding, rows: Array) -> Nest:
    """A tensor of strings has no missing value, and a lookup layer's is the empty string."""
    if encoding.container == "matrix":
        return _matrix(encoding, rows)
    return encoding.packed(list(map(xp.asarray, encoding.by_name(rows, missing="").values())))


def _matrix(encoding: Encoding, rows: Array) -> Tensor:
    return xp.asarray(batches.in_memory(encoding.arrays(rows, missing=""), as_column=False))


_ON_THE_HOST: dict[str, Callable[[Encoding, Array], Nest]] = {
    "own": Encoding.decoded,
    "arrays": Encoding.arrays,
    "list": lambda encoding, rows: encoding.fields[0].decoded(rows).ravel().tolist(),
    "tensors": _tensors,
    "matrix": _matrix,
}


def as_tensors(made: Any) -> Nest:
    """A tokeniser may give lists of ids, and a scikit-learn transformer a DataFrame or a sparse matrix."""
    made = batches.sliceable(made)
    arrays = nests.map_structure(lambda it: it if is_tensor(it) else batches.in_memory(it, as_column=False), made)
    return nests.map_structure(_tensor, arrays)


def from_text(preprocess: Callable[[Any], Nest], x: Array) -> Nest:
    """For a back end that has no tensors of text. A tokeniser takes a list."""
    return as_tensors(preprocess(x.ravel().tolist() if x.size == len(x) else x))


def _tensor(part: Any) -> Tensor:
    return xp.asarray(part) if isinstance(part, np.ndarray) else part


def for_model(adapter: ModelAdapter, encoding: Encoding) -> Decoder | None:
    """Where there is no `preprocess`. None if the model takes the numbers as they are."""
    slots = adapter.inputs()
    if slots and len(slots) == 1 and slots[0].dtype != "string" and not encoding.is_numeric:
        name = next(field.name for field in encoding.fields if field.kind != NUMBER)
        raise Error(
            f"{argument('x')} holds text{'' if encoding.is_text else f' in column {name!r}'}, and model "
            f"{adapter.name!r} takes {slots[0].dtype}. Pass the {option('preprocess')} that makes its inputs: a "
            "tokeniser or a ColumnTransformer's transform, say."
        )
    if encoding.container == "frame":
        names = {str(field.name) for field in encoding.fields}
        is_mixed = not (encoding.is_plain or encoding.is_text)
        is_by_name = is_mixed if slots is None else len(slots) > 1 or names == {slots[0].name}
        if not is_by_name:
            return None if encoding.is_plain else Decoder(encoding, "matrix")
    return Decoder(encoding, "split" if encoding.is_numeric else "tensors")


def for_preprocess(
    preprocess: Callable[[Any], Nest], encoding: Encoding | None, sample: Tensor, name: str, *, may_be_eager: bool
) -> Decoder | None:
    """With the first form of the inputs that it takes. None if that is the numbers as they are."""
    is_plain = encoding is None or encoding.is_plain
    if encoding is None or encoding.is_numeric:
        traced = None if is_plain else Decoder(encoding, "split", preprocess)
        if not may_be_eager or _gives_tensors(traced or preprocess, sample):
            return traced
    forms = ["own", "arrays", *(["list"] if encoding and encoding.is_text else []), "tensors"]
    decoders = [Decoder(encoding, form, preprocess) for form in forms]
    for decoder in decoders:
        if _gives_tensors(decoder, sample):
            return decoder
    with wrap_user_error(name, AS_X):
        decoders[0](sample)
    return decoders[0]


def _gives_tensors(function: Callable[[Tensor], Nest], sample: Tensor) -> bool:
    for x in (sample, xp.astype(sample, "float32")):  # It may hold float32 constants.
        try:
            with warnings.catch_warnings(action="ignore"):  # Of a form that it will not be given again.
                return all(map(is_tensor, nests.flatten(function(x))))
        except Exception:
            continue  # It takes another form. If it takes none, the last call says why.
    return False
