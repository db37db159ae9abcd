"""The layers of a model that play, and a pass through the model that shows or changes them."""

import dataclasses
from collections.abc import Hashable

from dxnb.backends.records import Structure
from dxnb.core.errors import Error
from dxnb.core.types import Nest, Tensor
from dxnb.model.activations import HookPlan
from dxnb.model.forward import choose_layout
from dxnb.model.group import ModelGroup, kept
from dxnb.model.layout import Layout
from dxnb.model.runner import ModelRunner
from dxnb.model.selection import Selection
from dxnb.model.swapping import Change, LayerOutputs, Swapper

_SITS_OUT = "only turns the logits into probabilities"


@dataclasses.dataclass(frozen=True)
class GameLayers:
    """The layers whose neurons are the players of a game."""

    model_group: ModelGroup  # Of one model.
    layout: Layout
    squashed: tuple[tuple[int, str], ...]  # The output layer and its ending, if it plays on its logits.
    plan: HookPlan = dataclasses.field(compare=False)

    @property
    def runner(self) -> ModelRunner:
        return self.model_group.runners[0]

    def run(self, x: Nest, change: Change | None = None) -> tuple[Tensor, LayerOutputs]:
        """The model's output as it gives it, and what each layer put out before any change."""
        swapper = self.swapper(change)
        return self.runner.head(self.runner.watched(x, swapper)), swapper.seen

    def swapper(self, change: Change | None = None) -> Swapper:
        return Swapper(self.plan, dict(self.squashed), change)

    def outputs(self, head: Tensor, dtype: str = "float32") -> Tensor:
        """(inputs, 1, width), as a task takes them."""
        return self.model_group.comparable(0, head, dtype)[:, None]


def select_layers(
    model_group: ModelGroup, structure: Structure, sample: Nest, neurons: str, layers: Selection
) -> GameLayers:
    """The output layer plays on its logits, and a separate final softmax or sigmoid does not play."""
    (runner,), (ending,) = model_group.runners, model_group.endings
    layout = choose_layout(runner.model, structure, neurons, layers)
    key: Hashable = "last", model_group, layout
    last = kept(model_group.runners, key, lambda: _last(_players(model_group, structure, layout, ()), sample))
    if last < 0:
        return _players(model_group, structure, layout, ())
    group = layout.groups[last]
    if structure.leaves[group.position].has_weights:
        return _players(model_group, structure, layout, ((last, ending),))
    if len(layout.groups) == 1:
        raise Error(f"layers= selects only {group.key!r}, which {_SITS_OUT}. Choose the layer before it.")
    rest = tuple(other for other in layout.groups if other is not group)
    layout = dataclasses.replace(layout, groups=rest, left_out=(*layout.left_out, (group.key, _SITS_OUT)))
    return _players(model_group, structure, layout, ())


def _players(
    model_group: ModelGroup, structure: Structure, layout: Layout, squashed: tuple[tuple[int, str], ...]
) -> GameLayers:
    plan = HookPlan(model_group.runners[0].model, structure, layout, with_extremes=False)
    return GameLayers(model_group, layout, squashed, plan)


def _last(players: GameLayers, sample: Nest) -> int:
    """The layer that applies the output's softmax or sigmoid, or -1."""
    (ending,), backend = players.model_group.endings, players.model_group.backend

    def find(x: Nest) -> Tensor:
        head, seen = players.run(x)
        logits = backend.logits(head, ending)
        found = [
            layer
            for layer, calls in enumerate(seen)
            if players.layout.groups[layer].squashed and calls and backend.logits(calls[-1], ending) is logits
        ]
        return backend.xp.asarray(found[0] if found else -1)

    return -1 if ending == "linear" else int(backend.compile(find, eager=players.runner.is_eager)(sample))
