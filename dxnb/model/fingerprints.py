"""Fingerprints that tell whether two results speak of the same model."""

from dxnb.backends.base import adapt
from dxnb.core.digest import digest
from dxnb.core.types import Model


def architecture(model: Model) -> str:
    return adapt(model).architecture()


def weights(model: Model) -> str:
    return digest(adapt(model).weights())


class WeightWatch:
    """Notices changed weights on the device, cheaply enough to ask after every call."""

    def __init__(self, model: Model) -> None:
        self._checksum = adapt(model).weight_checksum()
        self.checksum = self._checksum()

    def changed(self) -> bool:
        """Since the last time of asking."""
        before, self.checksum = self.checksum, self._checksum()
        return before != self.checksum
