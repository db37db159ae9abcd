"""Paste part of one input, the donor, into inputs of other classes, the hosts, and see what the model says."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dxnb.backends.base import xp
from dxnb.core.types import Array, Tensor
from dxnb.excitable.shortcuts.grid import Box, Grid
from dxnb.generate.setup import SearchSetup
from dxnb.model import group
from dxnb.model.batch_splitter import BatchSplitter, explained
from dxnb.model.group import ModelGroup

_MOST_SAMPLED, _MOST_SAMPLED_BYTES = 6000, 2**29


class Candidate(NamedTuple):
    """A part that may decide a class."""

    label: int
    box: Box
    donors: Array  # Rows of the sample that hold it, the best first.
    carries: Callable[[Array], Array]  # For each of some inputs: does it hold the part?
    least_rise: float  # In the share of flips over the control's, for it to count as a shortcut.
    is_mark: bool  # Its very values recur.


class Transplanter:
    """A random sample of the training set, and the model's margins for the inputs that are made from it."""

    def __init__(
        self, setup: SearchSetup, model_group: ModelGroup, labels: Array, count_passes: Callable[[int], object]
    ) -> None:
        self.space, self.grid, self.model_group = setup.space, Grid.of(setup.space), model_group
        self.generator, self.batch_size = np.random.default_rng(setup.seed), setup.batch_size
        count = min(_MOST_SAMPLED, _MOST_SAMPLED_BYTES // setup.sample[0].nbytes)
        self.index = np.sort(self.generator.permutation(setup.seeds.count)[:count])
        self.x, self.labels = setup.space.admitted(setup.seeds.at(self.index)), labels[self.index]
        self.splitter, self.count_passes = BatchSplitter(), count_passes
        self._outputs = group.kept(
            model_group.runners,
            ("padded outputs", model_group),
            lambda: group.compiled(model_group.runners, functools.partial(_outputs, model_group), pad=True),
        )
        # Each half in a random order. The first chooses parts, and the second, which has had no say, tests them.
        self._halves = np.array_split(self.generator.permutation(len(self.x)), 2)
        self._logits = self._run(len(self.x), self.x.__getitem__)

    def hosts(self, label: int, count: int, *, for_proof: bool = False) -> Array:
        """Up to `count` rows that neither have the class nor are taken for it."""
        half = self._halves[for_proof]
        return np.asarray(half[(self.labels[half] != label) & (_margins(self._logits[half], label) < 0)][:count])

    def margins(self, label: int, boxes: Sequence[Box], donors: Array, hosts: Array) -> Array:
        """(donors, hosts). `donors` are inputs, each with its box or all with one, and `hosts` are rows."""
        masks = np.stack([self.grid.mask(box) for box in boxes])
        donor, host = np.divmod(np.arange(len(donors) * len(hosts)), max(1, len(hosts)))

        def pasted(some: slice) -> Array:
            return np.where(masks[donor[some] % len(masks)], donors[donor[some]], self.x[hosts[host[some]]])

        return _margins(self._run(len(donor), pasted), label).reshape(len(donors), len(hosts))

    def gains(self, label: int, boxes: Sequence[Box], donors: Array, n_hosts: int) -> Array:
        """For each donor: how far it raises the class's margin, on average."""
        hosts = self.hosts(label, n_hosts)
        before = _margins(self._logits[hosts], label)
        return np.asarray((self.margins(label, boxes, donors, hosts) - before).sum(1) / max(1, len(hosts)))

    def pasted(self, box: Box, donors: Array, hosts: Array) -> Array:
        """Each host with the box of its own donor. Both are rows."""
        return np.where(self.grid.mask(box), self.x[donors], self.x[hosts])

    def flips(self, label: int, box: Box, donors: Array, hosts: Array) -> Array:
        """For each of those: is it taken for the class?"""
        return _margins(self._run(len(hosts), lambda some: self.pasted(box, donors[some], hosts[some])), label) > 0

    def _run(self, count: int, inputs: Callable[[slice], Array]) -> Array:
        """(count, classes): the logits."""

        def run(start: int, size: int) -> Array:
            with explained():
                logits = xp.to_numpy(self._outputs(inputs(slice(start, start + size))))
            self.count_passes(size)
            return logits

        none = np.empty((0, self.model_group.task.width), np.float32)
        return np.concatenate([none, *self.splitter.map(run, count, self.batch_size)])


def _outputs(model_group: ModelGroup, x: Tensor) -> Tensor:
    return model_group.run(x)[0][:, 0]


def _margins(logits: Array, label: int) -> Array:
    """The class's logit less the best other one. It is 0, neither for nor against, where an output is not finite."""
    logits = np.where(np.isfinite(logits).all(1, keepdims=True), logits, 0)
    return np.asarray(logits[:, label] - np.delete(logits, label, 1).max(1))
