"""Make a perturbation of size `eps`, inside the domain and on its grid."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb import checks
from dxnb.domain import Domain
from dxnb.errors import Error
from dxnb.excitable.game import Game
from dxnb.excitable.pairs import Pair, as_tensors
from dxnb.generate import domains
from dxnb.generate.constraints import BALL_SHARE, Ball
from dxnb.generate.members import Member
from dxnb.generate.seeds import Seeds
from dxnb.generate.space import Space
from dxnb.model import batches, signature
from dxnb.model.runtime import Array, Nest, Tensor, keras, tf

DIRECTIONS = ("gradient", "random")


class Perturber:
    """Of several arrays, those move that hold fractions and have a gradient. Tokens and masks stay."""

    def __init__(self, member: Member, chunk: Nest, domain: Any, direction: str, seed: int) -> None:
        """A domain that is not given is inferred from `chunk`."""
        self._member, self.direction, self._seed = member, direction, seed
        parts = keras.tree.flatten(chunk)
        slots = None if member.preprocess else signature.declared(member.model)
        slots = [None] * len(parts) if slots is None else keras.tree.flatten(slots)
        self.domains: dict[int, Domain] = {}  # By the array's place.
        self.notes: list[str] = []
        spaces = []
        for place, (part, slot, given) in enumerate(zip(parts, slots, _for_each(member, domain, parts), strict=True)):
            if _can_move(part, slot, is_alone=len(parts) == 1):
                self.domains[place], space, notes = domains.settle(given, Seeds(_with_features(part), None, None))
                self.notes += notes
                spaces.append(space)
        if not spaces:
            raise _nothing_moves(member)
        self.span = max(float(space.span.max()) for space in spaces)
        self.least_eps = min(float(space.gap.min()) for space in spaces)
        self._spaces = spaces

    def checked(self, eps: object) -> float:
        ball = Ball(BALL_SHARE * self.span if eps is None else checks.positive("eps", eps))
        return ball._fitted(min(self._spaces, key=lambda space: float(space.gap.min()))).eps

    def admitted(self, x: Nest) -> Nest:
        """The clean inputs as floats, on the grid."""
        parts = keras.tree.flatten(x)
        for place, space in self._spaces_of(parts).items():
            parts[place] = space.admitted(_with_features(parts[place])).reshape(parts[place].shape)
        return keras.tree.pack_sequence_as(x, parts)

    def perturbed(self, game: Game, pair: Pair, targets: Tensor, eps: float) -> Nest:
        """`pair.x` has been admitted."""
        parts, ball = keras.tree.flatten(pair.x), Ball(eps)
        signs = game.ascent(as_tensors(self._member, pair.x), targets)
        spaces = {place: space for place, space in self._spaces_of(parts).items() if signs[place] is not None}
        if not spaces:
            raise _nothing_moves(self._member)
        for place, space in spaces.items():
            seeds = tf.constant(_with_features(parts[place]), space.dtype)
            way = signs[place] if self.direction == "gradient" else self._random_signs(pair, place, space)
            moved = space.clipped(seeds + eps * tf.reshape(tf.cast(way, seeds.dtype), seeds.shape))
            parts[place] = np.asarray(ball._rounded(moved, seeds, space)).reshape(parts[place].shape)
        return keras.tree.pack_sequence_as(pair.x, parts)

    def _spaces_of(self, parts: list[Any]) -> dict[int, Space]:
        """For each batch anew: a dataset's may differ in shape, or leave the domain."""
        return {
            place: domains.settle(domain, Seeds(_with_features(parts[place]), None, None))[1]
            for place, domain in self.domains.items()
        }

    def _random_signs(self, pair: Pair, place: int, space: Space) -> Array:
        """By the input's place, so that the batch does not change what is drawn."""
        rows = range(pair.first, pair.first + pair.length)
        return np.stack([np.random.default_rng([self._seed, row, place]).choice([-1, 1], space.shape) for row in rows])


def _with_features(part: Any) -> Any:
    return np.asarray(part)[:, None] if len(part.shape) == 1 else part


def _can_move(part: Any, slot: Any, *, is_alone: bool) -> bool:
    if part is None or isinstance(part, tf.SparseTensor | tf.RaggedTensor):
        return False
    kind = batches.in_memory(batches.sliced(part, 0, 1), as_column=False).dtype.kind
    if slot is not None:
        return kind in "fiub" and bool(keras.backend.is_float_dtype(slot.dtype))
    return kind in ("fiub" if is_alone else "f")


def _for_each(member: Member, domain: Any, parts: list[Any]) -> list[Any]:
    if not isinstance(domain, Mapping | list | tuple) or len(parts) == 1:
        return [domain] * len(parts)
    try:
        given: list[Any] = keras.tree.flatten(domain if member.preprocess else signature.arranged(member.model, domain))
    except Error:
        given = []
    if len(given) != len(parts):
        raise Error(f"domain={checks.brief(domain)} does not match x. Pass one for all its arrays, or one for each.")
    return given


def _nothing_moves(member: Member) -> Error:
    return Error(
        f"eps= cannot perturb x, which has no gradient through model {member.name!r}: tokens, text and rounding all "
        "cut it. Change the inputs yourself, and pass them as perturbed=."
    )
