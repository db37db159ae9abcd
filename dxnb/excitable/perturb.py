"""Make a perturbation of size `eps`, inside the domain and on its grid."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, Nest, Tensor
from dxnb.data import batches, infer_domain
from dxnb.data.batches import as_array
from dxnb.data.pairs import Pair, as_tensors
from dxnb.data.seeds import Seeds
from dxnb.data.space import Space, spread
from dxnb.excitable.game import Game
from dxnb.generate.constraints import BALL_SHARE, Ball
from dxnb.model.runner import ModelRunner

DIRECTIONS = ("gradient", "random")


class Perturber:
    """Of several arrays, those move that hold fractions and have a gradient. Tokens and masks stay."""

    def __init__(
        self, runner: ModelRunner, x: Nest, sample: Nest, eps: Any, domain: Any, direction: str, seed: int
    ) -> None:
        """`eps` and `domain` hold one for all of the arrays, or one for each. None is inferred from `x`."""
        self._runner, self.direction, self._seed = runner, direction, seed
        parts = nests.flatten(x)
        declared = None if runner.preprocess else runner.adapter.inputs()
        sizes, given = (_for_each(runner, *about, len(parts)) for about in (("eps", eps), ("domain", domain)))
        # By the array's place.
        self.domains: dict[int, Domain] = {}
        self.eps: dict[int, Array] = {}
        self.least_scale = 0.0  # Of `eps`, at which something can still change on every array's grid.
        self.notes: list[str] = []
        for place, part in enumerate(parts):
            if _can_move(
                part, runner.can_move(declared[place], sample) if declared else None, is_alone=len(parts) == 1
            ):
                self.domains[place], space, notes = infer_domain.settle(given[place], Seeds(_with_features(part)))
                self.eps[place] = size = _checked(sizes[place], space)
                gap, size = np.broadcast_arrays(space.gap, size)
                self.least_scale = max(self.least_scale, float((gap[size > 0] / size[size > 0]).min()))
                self.notes += notes
        if not self.domains:
            raise _nothing_moves(runner)

    def admitted(self, x: Nest, first: int) -> Nest:
        """The clean inputs as floats, on the grid."""
        parts = nests.flatten(x)
        for place, space in self._spaces_of(parts, first).items():
            parts[place] = space.admitted(_with_features(parts[place])).reshape(parts[place].shape)
        return nests.pack_as(x, parts)

    def perturbed(self, game: Game, pair: Pair, targets: Tensor, scale: float) -> Nest:
        """By `scale` times `eps`. `pair.x` has been admitted."""
        parts = nests.flatten(pair.x)
        signs = game.ascent(as_tensors(self._runner, pair.x), targets)
        spaces = {
            place: space for place, space in self._spaces_of(parts, pair.first).items() if signs[place] is not None
        }
        if not spaces:
            raise _nothing_moves(self._runner)
        for place, space in spaces.items():
            seeds = space.tensor(_with_features(parts[place]))
            way = np.asarray(signs[place]).reshape(seeds.shape)
            if self.direction == "random":  # Noise on padding would unmask it.
                way = self._random_signs(pair, place, space) * (way.any(-1, keepdims=True) | ~self._has_masking)
            moved = space.clipped(seeds + space.tensor(scale * self.eps[place] * way))
            parts[place] = np.asarray(space.rounded(moved, seeds, inward=True)).reshape(parts[place].shape)
        return nests.pack_as(pair.x, parts)

    @property
    def _has_masking(self) -> np.bool_:
        return np.bool_(self._runner.adapter.has_masking())

    def _spaces_of(self, parts: list[Any], first: int) -> dict[int, Space]:
        """For each batch anew: a dataset's may differ in shape, or leave the domain."""
        spaces = {}
        for place, domain in self.domains.items():
            _, space, _ = infer_domain.settle(domain, Seeds(_with_features(parts[place])), first)
            spaces[place] = dataclasses.replace(space, backend=self._runner.backend)
        return spaces

    def _random_signs(self, pair: Pair, place: int, space: Space) -> Array:
        """By the input's place, so that the batch does not change what is drawn."""
        rows = range(pair.first, pair.first + pair.length)
        return np.stack([np.random.default_rng([self._seed, row, place]).choice([-1, 1], space.shape) for row in rows])


def _checked(eps: Any, space: Space) -> Array:
    """By default each value moves by a share of its own range, since a table's columns differ."""
    if eps is not None and np.ndim(eps) == 0:
        return np.array(Ball(eps)._fitted(space).eps)
    size = BALL_SHARE * space.span if eps is None else spread("eps", eps, space.shape)
    if (size < 0).any() or not ((size > 0) & (size >= 0.999 * space.gap)).any():
        raise Error(
            f"eps={checks.brief(eps)} moves no value, or is below 0. Pass more: at least the "
            f"{space.gap.min():.4g} between the domain's levels."
        )
    return np.asarray(size.flat[0] if np.ptp(size) == 0 else size)


def _with_features(part: Any) -> Any:
    return as_array(part)[:, None] if len(part.shape) == 1 else part


def _can_move(part: Any, has_gradient: bool | None, *, is_alone: bool) -> bool:
    """`has_gradient` is None where the model declares no input."""
    if part is None or batches.is_irregular(part):
        return False
    kind = batches.in_memory(batches.sliced(part, 0, 1), as_column=False).dtype.kind
    if has_gradient is not None:
        return kind in "fiub" and has_gradient
    return kind in ("fiub" if is_alone else "f")


def _for_each(runner: ModelRunner, name: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, Mapping | list | tuple) or count == 1:
        return [value] * count
    try:
        given: list[Any] = nests.flatten(value if runner.preprocess else runner.adapter.arranged(value))
    except Error:
        given = []
    if len(given) != count:
        raise Error(f"{name}={checks.brief(value)} does not match x. Pass one for all its arrays, or one for each.")
    return given


def _nothing_moves(runner: ModelRunner) -> Error:
    return Error(
        f"eps= cannot perturb x, which has no gradient through model {runner.name!r}: tokens, text and rounding all "
        "cut it. Change the inputs yourself, and pass them as perturbed=."
    )
