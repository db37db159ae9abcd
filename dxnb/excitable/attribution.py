"""Each candidate's excitable neurons from one backward pass, against a bar that is fixed for its seed."""

from typing import NamedTuple

from dxnb.backends.base import Tape, xp
from dxnb.core import nests
from dxnb.core.types import Tensor
from dxnb.excitable.game_layers import GameLayers
from dxnb.generate.batch import SearchBatch
from dxnb.model import group, swapping
from dxnb.model.swapping import LayerOutputs
from dxnb.model.tasks import Classify

N_RIVALS = 3
_SOFTNESS = 0.5  # Of the smooth count's step, in bars.


class AtSeeds(NamedTuple):
    """What one backward pass shows of each seed."""

    loss: Tensor
    sign: Tensor  # Of the loss's gradient by the input.
    activations: LayerOutputs
    gradients: LayerOutputs
    rivals: Tensor  # The best classes other than the label. It has no columns unless the task is to classify.


class Reference(NamedTuple):
    """What a seed's candidates are compared with. The bars and the unit come from FGSM's input."""

    at_seeds: AtSeeds
    bars: Tensor  # (seeds, layers)
    unit: Tensor  # Of the loss.


class Attribution(NamedTuple):
    """The values of a batch's neurons, with the pass that gave them."""

    outputs: Tensor
    loss: Tensor  # The loss of the search: less the label's log-odds, or less the task's margin.
    values: list[Tensor]  # For each layer, (inputs, neurons).


class FastAttribution:
    """A neuron's value is its change in activation times the mean of its gradients at the seed and the candidate."""

    def __init__(self, players: GameLayers) -> None:
        self.players, self.task = players, players.model_group.task
        self.at_seeds = group.compiled(players.model_group.runners, self._at_seeds, pad=True)
        self.bars = group.compiled(players.model_group.runners, self._bars, pad=True)
        self.new_tape = players.model_group.backend.tape

    @classmethod
    def of(cls, players: GameLayers) -> "FastAttribution":
        return group.kept(players.model_group.runners, ("sensor", players), lambda: cls(players))

    def read(self, rows: SearchBatch, at_seeds: AtSeeds, tape: Tape) -> Attribution:
        """Of the "candidate". Afterwards `tape` can differentiate the result with the gradients held fixed."""
        outputs, loss, activations, gradients = self._pass(rows["candidate"], rows["labels"], tape)
        values = []
        with tape:
            for layer, calls in enumerate(zip(activations, gradients, strict=True)):
                parts = []
                for call, (activation, gradient) in enumerate(zip(*calls, strict=True)):
                    start, first_gradient = at_seeds.activations[layer][call], at_seeds.gradients[layer][call]
                    part = (swapping.widened(activation) - start) * ((first_gradient + gradient) / 2)
                    parts.append(swapping.by_neuron(xp.sum, part, self.players.layout, layer))
                values.append(xp.astype(xp.add_all(parts), "float32"))
        return Attribution(outputs, loss, values)

    def counts(self, values: list[Tensor], reference: Reference) -> tuple[Tensor, Tensor]:
        """Which neurons are over their bar; and the smooth count of them, as a share."""
        bars = xp.repeat(reference.bars, self.players.layout.widths, axis=1)
        heights = xp.divide_or_zero(xp.concat(values, 1), bars)  # A layer with no bar has no excitable neuron.
        return heights > 1, xp.mean(xp.sigmoid((heights - 1) / _SOFTNESS), 1)

    def relative(self, loss: Tensor, reference: Reference) -> Tensor:
        """In units of what FGSM does to the seed."""
        return xp.divide_or_zero(loss, reference.unit)

    def _pass(self, x: Tensor, labels: Tensor, tape: Tape) -> tuple[Tensor, Tensor, LayerOutputs, LayerOutputs]:
        with tape:
            tape.watch(x)
            head, activations = self.players.run(x)
            outputs = self.players.outputs(head)
            confidence = self.task.log_odds if isinstance(self.task, Classify) else self.task.margins
            loss = -confidence(outputs, labels)[:, 0]
        gradients = tape.gradient(loss, activations)
        return outputs, loss, activations, nests.map_structure(_usable, gradients, activations)

    def _at_seeds(self, rows: SearchBatch) -> AtSeeds:
        x, labels, tape = rows["seeds"], rows["labels"], self.new_tape()
        outputs, loss, activations, gradients = self._pass(x, labels, tape)
        sign = xp.sign(_usable(tape.gradient(loss, x), x))
        if isinstance(self.task, Classify):
            rivals = xp.top_k(self.task.rivals(outputs, labels)[:, 0], min(N_RIVALS, self.task.width - 1))[1]
        else:
            rivals = loss[:, None][:, :0]
        return AtSeeds(loss, sign, nests.map_structure(swapping.widened, activations), gradients, rivals)

    def _bars(self, rows: SearchBatch, threshold: Tensor) -> Reference:
        """The "candidate" is FGSM's input, and the "reference" is as yet only an AtSeeds."""
        at_seeds: AtSeeds = rows["reference"]
        reading = self.read(rows, at_seeds, self.new_tape())
        highest = xp.stack([xp.max(values, 1) for values in reading.values], 1)
        # With a threshold of 0, any positive value is over the bar.
        bars = xp.where(highest > 0, xp.maximum(threshold, 1e-6) * highest, 0.0)
        unit = xp.abs(reading.loss - at_seeds.loss)
        return Reference(at_seeds, bars, xp.where(unit > 0, unit, 1.0))


def _usable(gradient: Tensor | None, by: Tensor) -> Tensor:
    gradient = xp.stop_gradient(xp.zeros_like(by) if gradient is None else gradient)
    gradient = xp.where(xp.isfinite(gradient), gradient, xp.zeros_like(gradient))
    return swapping.widened(gradient)
