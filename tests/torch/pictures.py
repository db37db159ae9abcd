"""Small normalised pictures with their channels first, as timm's users have them, and a model trained on them."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

import dxnb

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class OffTheHost(torch.Tensor):
    """NumPy cannot read it, as it cannot a tensor on a GPU."""

    def __array__(self, *args, **kwargs):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")


class Pictures(NamedTuple):
    pixels: np.ndarray  # uint8, with the channels last.
    x: torch.Tensor
    y: torch.Tensor


def normalised(pixels, mean=MEAN, std=STD):
    return torch.tensor((pixels / 255 - mean) / std, dtype=torch.float32).permute(0, 3, 1, 2)


@functools.cache
def pictures(part):
    """Red digits from 0 to 3 on blue. They are 12 rows by 14 columns, so that no two axes can be mistaken."""
    digits = dxnb.zoo.data("digits")
    x, y = getattr(digits, f"x_{part}"), getattr(digits, f"y_{part}")
    grey = (x[y < 4, 2:-2:2, ::2][:600] * 255).round().astype(np.uint8)
    pixels = np.concatenate([grey, 0 * grey, 255 - grey], 3)
    return Pictures(pixels, normalised(pixels), torch.tensor(y[y < 4][:600]).long())


def trained(x, y):
    torch.manual_seed(0)
    features = nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Flatten()
    model = nn.Sequential(*features, nn.Linear(180, 16), nn.ReLU(), nn.Linear(16, 4))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(40):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model.eval()


@functools.cache
def network():
    return trained(*pictures("train")[1:])


def said(model, x):
    with torch.no_grad():
        return model(torch.tensor(np.asarray(x))).argmax(1).numpy()
