"""Data sets and reference models."""

from dxnb.zoo.catalogue import data, models
from dxnb.zoo.defects import Defect, defect, patched
from dxnb.zoo.sets import Data

__all__ = ["Data", "Defect", "data", "defect", "models", "patched"]
