"""Run a model beside those of another framework, or on another device. Its values cross as NumPy arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np

from dxnb.backends.base import Backend, Host, backend_of, running_on, xp
from dxnb.core.types import Array, Tensor
from dxnb.model.activations import Activations
from dxnb.model.runner import ModelRunner

# From raw inputs to one model's outputs, as (inputs, width), and its neurons if they are read.
Pass: TypeAlias = Callable[[Tensor], tuple[Tensor, Activations | None]]


def host_of(runners: Sequence[ModelRunner]) -> Backend:
    """The back end that holds the tensors of a search on these models."""
    backends = [runner.backend for runner in runners]
    return next((backend for backend in backends if isinstance(backend, Host)), backends[0])


class Bridge:
    """A `Pass` that takes and gives the host's tensors, with their gradient. The model's own side stays compiled."""

    def __init__(self, host: Backend, runner: ModelRunner, run: Pass) -> None:
        self._host, self._guest = host, runner.backend
        compiled = functools.partial(self._guest.compile, models=[runner.model], eager=runner.is_eager)
        self._forward = compiled(functools.partial(_forward, run))
        self._backward = compiled(functools.partial(_backward, run))

    def __call__(self, x: Tensor) -> tuple[Tensor, Activations | None]:
        inputs = xp.to_numpy(x)
        with running_on(self._guest):
            smooth, present = (list(map(xp.to_numpy, parts)) for parts in self._forward(inputs))
        gradient = functools.partial(self._gradient, inputs)
        outputs, *neurons = cast(Host, self._host).computed_from(x, smooth, gradient)
        if not neurons:
            return outputs, None
        values, *extremes = neurons
        is_present = self._host.xp.asarray(present[0]) if present else None
        return outputs, Activations(len(smooth[1]) // len(inputs), values, is_present, tuple(extremes) or None)

    def _gradient(self, inputs: Array, cotangents: list[Array]) -> Array:
        with running_on(self._guest):
            return np.asarray(xp.to_numpy(self._backward(inputs, cotangents)))


def _forward(run: Pass, x: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors that have a gradient, and the one that marks padding if there is any."""
    outputs, neurons = run(x)
    if neurons is None:
        return [outputs], []
    return [outputs, neurons.values, *(neurons.extremes or ())], [] if neurons.present is None else [neurons.present]


def _backward(run: Pass, x: Tensor, cotangents: list[Tensor]) -> Tensor:
    def weighed(inputs: Tensor) -> tuple[Tensor, None]:
        pairs = zip(_forward(run, inputs)[0], cotangents, strict=True)
        return xp.add_all([xp.sum(part * cotangent) for part, cotangent in pairs]), None

    gradient = backend_of(cotangents[0]).value_and_grad(weighed, x)[2]
    return xp.zeros_like(x) if gradient is None else gradient
