"""The data sets, split so that nothing leaks, each with its domain and its natural constraints."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.generate.constraints import Ball, Blackout, Constraint, Features, Lighting, Occlusion
from dxnb.store.arrays import read_npz
from dxnb.zoo import upstream

EMBEDDED = Path(__file__).parent / "embedded"
PIXELS = Domain(0, 1, levels=256)
_CIFAR_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
_N_BLOCKS, _HELD_OUT_BLOCKS, _GAP = 20, (2, 7, 12, 17), 14  # The gap is in frames: two seconds.
_METADATA = ("author", "creator", "keywords", "producer", "subject", "title")
# What an author may edit in a PDF, after Šrndić and Laskov. Objects can be added, but not taken out.
_EDITABLE = {f"{field}_{kind}" for field in _METADATA for kind in ("dot", "lc", "num", "oth", "uc")}
_EDITABLE |= {"createdate_ts", "createdate_tz", "moddate_ts", "moddate_tz", "version"}
_DERIVED_COUNTS = ("count_image_total", "count_stream_diff")


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Data:
    """A data set, ready for the zoo's models of the same name.

    Attributes:
        constraints: By name, the changes that are natural to these inputs.
        class_names: None for regression.
        tolerance: For regression, the gap that counts as a failure. Otherwise None.
    """

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array
    domain: Domain
    class_names: tuple[str, ...] | None
    constraints: Mapping[str, Constraint]
    tolerance: float | None = None

    def __repr__(self) -> str:
        counts = f"{len(self.x_train):,} training and {len(self.x_test):,} test inputs"
        return f"<Data: {counts} of shape {self.x_test.shape[1:]}; constraints: {', '.join(self.constraints)}>"


def for_images(occlusion: Occlusion, *, blackout: int, lighting: float, eps: float) -> dict[str, Constraint]:
    return {"occlusion": occlusion, "lighting": Lighting(lighting), "blackout": Blackout(blackout), "ball": Ball(eps)}


def as_pixels(codes: Array) -> Array:
    return np.asarray(codes.reshape(*codes.shape[:3], -1) / np.float32(255))


def _images(raw: upstream.Arrays, class_names: tuple[str, ...], constraints: dict[str, Constraint]) -> Data:
    train, test = ((as_pixels(raw[f"x_{it}"]), raw[f"y_{it}"].astype(np.int64)) for it in ("train", "test"))
    return Data(*train, *test, PIXELS, class_names, constraints)


def _handwritten(raw: upstream.Arrays) -> Data:
    return _images(raw, tuple("0123456789"), for_images(Occlusion(9, 9, 10, 10), blackout=6, lighting=0.5, eps=0.1))


def digits() -> Data:
    return _handwritten(read_npz(EMBEDDED / "digits.npz", fix="Install dxnb again."))


def mnist() -> Data:
    return _handwritten(upstream.arrays("mnist.npz"))


def cifar10() -> Data:
    constraints = for_images(Occlusion(12, 12, 8, 8), blackout=4, lighting=0.3, eps=8 / 255)
    return _images(upstream.arrays("cifar10.npz"), _CIFAR_CLASSES, constraints)


def driving() -> Data:
    """Neighbouring frames are near copies, so whole stretches of road are held out, with a gap on either side."""
    raw = upstream.arrays("driving.npz")
    x, y = as_pixels(raw["x"]), raw["angle"].astype(np.float32)
    is_test = np.isin(np.arange(len(x)) * _N_BLOCKS // len(x), _HELD_OUT_BLOCKS)
    is_train = np.convolve(is_test, np.ones(2 * _GAP + 1))[_GAP:-_GAP] == 0
    constraints = for_images(Occlusion(35, 35, 30, 30), blackout=10, lighting=0.3, eps=8 / 255)
    domain = dataclasses.replace(PIXELS, steering=True)
    return Data(x[is_train], y[is_train], x[is_test], y[is_test], domain, None, constraints, tolerance=0.2)


def _without_repeats(x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
    """Each distinct row once, and none that has both labels. A fifth is held out."""
    _, first, group = np.unique(x, axis=0, return_index=True, return_inverse=True)
    kept = np.sort(np.delete(first, group[y != y[first][group]]))
    test, train = np.split(np.random.default_rng(0).permutation(kept), [len(kept) // 5])
    return x[train], y[train].astype(np.int64), x[test], y[test].astype(np.int64)


def pdf() -> Data:
    raw = upstream.arrays("pdf_mimicus.npz")
    x, names = raw["x"], raw["feature_names"].tolist()
    low, high = x.min(0), x.max(0)
    levels = np.where((x % 1 == 0).all(0) & (high > low), high - low + 1, 0)
    growing = [name for name in names if name.startswith(("count_", "size")) and name not in _DERIVED_COUNTS]
    editing = Features(free=[name for name in names if name in _EDITABLE], increase=growing)
    domain = Domain(low, high, levels=levels, names=names)
    return Data(*_without_repeats(x, raw["y"]), domain, ("benign", "malicious"), {"features": editing})


def drebin() -> Data:
    raw = upstream.arrays("drebin215.npz")
    domain = Domain(0, 1, levels=2, names=raw["feature_names"])
    adding = Features(increase=raw["feature_names"][raw["is_manifest"]])
    return Data(
        *_without_repeats(raw["x"].astype(np.float32), raw["y"]), domain, ("benign", "malware"), {"features": adding}
    )


def speakers() -> Data:
    """The official split: each speaker's first five takes of each digit are held out."""
    raw = upstream.arrays("fsdd.npz")
    x, y, is_test = raw["x"] / np.float32(2**15), raw["speaker"].astype(np.int64), raw["index"] < 5
    domain = Domain(-1, 1 - 2**-15, levels=2**16, sample_rate=upstream.SAMPLE_RATE)
    names = tuple(raw["speaker_names"].tolist())
    return Data(x[~is_test], y[~is_test], x[is_test], y[is_test], domain, names, {"ball": Ball(2**-10)})
