"""Integrated gradients for the inspected neuron: where it looks, and which part of the perturbation moved it."""

import dataclasses
from typing import Any

from dxnb.core.types import Nest
from dxnb.data.encoding import Encoding
from dxnb.data.reader import Limit
from dxnb.excitable.explanation.result import Explanation
from dxnb.excitable.explanation.run import ExplanationRun, Question, source_of
from dxnb.excitable.run import ExcitationRun

_FAST_ROWS = 64  # A model that takes so many rows at once can afford finer steps.


class NeuronMaps:
    """It keeps the graphs, and the latest few maps, since every command draws the neuron again."""

    def __init__(self, excitation_run: ExcitationRun, preprocess: Any, encoding: Encoding | None) -> None:
        """With an `encoding`, the run's inputs are rows in it, and the model is asked in the user's own form."""
        self._run, self._encoding = excitation_run, encoding
        runner = excitation_run.runner
        is_decoded = encoding is not None and not encoding.is_plain
        self._runner = dataclasses.replace(runner, preprocess=preprocess, _trials={}) if is_decoded else runner
        self._decodes = is_decoded
        self._traced: dict[object, Any] = {}
        self._latest: dict[str, tuple[object, Explanation]] = {}

    def where_it_looks(self, neuron: int, place: int, x: Nest, baseline: Nest | None) -> Explanation:
        return self._explained("looks", (neuron, place), neuron, x, baseline, (27, 12))

    def what_moved_it(self, neuron: int, look: tuple[int, int], clean: Nest, perturbed: Nest) -> Explanation:
        """`look` is the input's place and the slider's notch."""
        return self._explained("moved", (neuron, look), neuron, perturbed, clean, (9, 3))

    def _explained(
        self, kind: str, key: object, neuron: int, x: Nest, baseline: Nest | None, steps: tuple[int, int]
    ) -> Explanation:
        if kind not in self._latest or self._latest[kind][0] != key:
            source = source_of(self._runner, self._as_given(x), self._as_given(baseline), Limit(None, None))
            source.columns = source.columns or self._run.columns
            question = self._question(neuron, steps[self._run.estimator.n_rows < _FAST_ROWS])
            (run := ExplanationRun(source, question, self._traced)).finish(None)
            self._latest[kind] = key, run.result(complete=True)
        return self._latest[kind][1]

    def _question(self, neuron: int, steps: int) -> Question:
        """The output layer plays on its logits."""
        players = self._run.game.players
        layer, index = players.layout.place_of(neuron)
        question = Question(neurons=players.layout.neurons, steps=steps, task=self._run.task.name)
        if layer in dict(players.squashed) and players.layout.groups[layer].shape == (players.layout.widths[layer],):
            # One sigmoid is read as two logits.
            return dataclasses.replace(question, target=index + self._run.task.width - players.layout.widths[layer])
        return dataclasses.replace(question, neuron=(players.layout.groups[layer].key, index))

    def _as_given(self, rows: Nest | None) -> Any:
        return self._encoding.decoded(rows) if self._encoding and self._decodes and rows is not None else rows
