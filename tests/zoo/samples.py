"""Thin samples of the real data sets."""

import numpy as np

# The file, how thinly it is sampled, and the constraint.
SMALL = {
    "mnist": ("mnist.npz", 40, "occlusion"),
    "cifar10": ("cifar10.npz", 50, "ball"),
    "driving": ("driving.npz", 8, "occlusion"),
    "pdf": ("pdf_mimicus.npz", 20, "features"),
    "drebin": ("drebin215.npz", 15, "features"),
    "speakers": ("fsdd.npz", 27, "ball"),
}


def write_small(name, real_data, folder):
    file, stride, _ = SMALL[name]
    folder.mkdir(exist_ok=True)
    with np.load(real_data / file) as raw:
        np.savez(folder / file, **{key: part[:: stride if len(part) > 215 else 1] for key, part in raw.items()})
