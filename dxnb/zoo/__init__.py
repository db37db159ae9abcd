"""Data sets and reference models."""

from dxnb.zoo.catalogue import Data, data, models
from dxnb.zoo.defects import Defect, defect, patched

__all__ = ["Data", "Defect", "data", "defect", "models", "patched"]
