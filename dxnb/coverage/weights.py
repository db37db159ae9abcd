"""Whose weights a monitor's result speaks of."""

from dxnb.core.types import Model
from dxnb.coverage import summary
from dxnb.model import fingerprints


class WeightsMet:
    """The fingerprint of the weights that the inputs met, marked once they have met more than one set."""

    def __init__(self, model: Model) -> None:
        self._watch = fingerprints.WeightWatch(model)
        self._n_inputs = 0
        self.fingerprint = fingerprints.weights(model)

    @property
    def are_mixed(self) -> bool:
        return self.fingerprint.startswith(summary.CHANGING)

    def start_from(self, model: Model) -> None:
        """While no input has been counted, new weights simply take the place of the old."""
        self._n_inputs = 0
        if self._watch.changed() or self.are_mixed:
            self.fingerprint = fingerprints.weights(model)

    def notice(self, n_inputs: int) -> None:
        if n_inputs > self._n_inputs and not self.are_mixed and self._watch.changed():
            # With where they went, or two trainings from one start would pass for the same.
            self.fingerprint = f"{summary.CHANGING}{self.fingerprint}-to-{self._watch.checksum:x}"
        self._n_inputs = n_inputs
