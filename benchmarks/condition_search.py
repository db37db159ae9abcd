"""The search under `Conditions()`, against random draws and against a gradient on the conditions' parameters."""

import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import dxnb
from benchmarks import authors, timing
from dxnb.backends.tensorflow.runtime import tf
from dxnb.conditions.change_set import ChangeSet
from dxnb.core.types import Array, Model
from dxnb.data.space import Space
from dxnb.generate.evaluator import Evaluator

_N_SEEDS = {"digits": 100, "cifar10": 60, "speakers": 40}
_MODELS = {"digits": "lenet1", "cifar10": "vgg", "speakers": "cnn"}
_MARGIN = 0.01  # In logits, as the search asks.
_N_CLIMBED, _CLIMB_STEP = 10, 0.25


class _Case:
    """One of the zoo's models, and test inputs that it has right."""

    def __init__(self, name: str) -> None:
        data = dxnb.zoo.data(name)
        self.model: Model = dxnb.zoo.models(name, only=_MODELS[name])[_MODELS[name]]
        self._run, self.domain = tf.function(self.model, reduce_retracing=True), data.domain
        x, y = authors.seeds(2 * _N_SEEDS[name], of=data)
        right = np.flatnonzero(self.margins(x, y) > 0)[: _N_SEEDS[name]]
        self.x, self.y = x[right], y[right]

    def margins(self, x: Array, y: Array) -> Array:
        """By Keras alone."""
        scores = np.log(np.asarray(self._run(x)) + 1e-30)
        return np.asarray(scores[range(len(y)), y] - np.where(np.eye(scores.shape[1])[y], -np.inf, scores).max(1))

    def fitted(self, world: dxnb.Conditions) -> ChangeSet:
        return world._fitted(Space.of(self.domain, self.x.shape[1:], self.x.dtype))

    def searched(self, world: dxnb.Conditions) -> tuple[dxnb.Suite, int]:
        """The suite, and the inputs that went through the model, for each seed."""
        with mock.patch.object(Evaluator, "_run", autospec=True, side_effect=Evaluator._run) as run:
            suite = dxnb.explore(self.model, self.x, self.y, constraint=world, domain=self.domain)
        return suite, -(-sum(len(call.args[3]["candidate"]) for call in run.call_args_list) // len(self.x))

    def drawn(self, changes: ChangeSet, n_draws: int, *, passes_on: bool = False) -> Array:
        """Each seed's mildest uniform draw that fails, or NaN. `passes_on` gives a broken seed's draws to the rest."""
        generator, mildest = np.random.default_rng(0), np.full((len(self.x), changes.size), np.nan)
        budget = n_draws * len(self.x)
        while budget > 0 and len(at := np.flatnonzero(np.isnan(mildest[:, 0]) | (not passes_on))):
            at = np.resize(at, min(budget, len(self.x)))
            strengths = changes.snapped(generator.uniform(changes.lowest, 1, (len(at), changes.size)))
            fails = self.margins(changes.apply(self.x, strengths, at), self.y[at]) <= -_MARGIN
            for row, found in zip(at[fails], strengths[fails], strict=True):
                if not changes.severity(mildest[row]) < changes.severity(found):
                    mildest[row] = found
            budget -= len(at)
        return mildest

    def climbed(self, changes: ChangeSet) -> int:
        """How many seeds sign steps break. The model's gradient is chained to the changes' slopes."""
        strengths, broken = np.zeros((len(self.x), changes.size)), np.zeros(len(self.x), bool)
        for _ in range(_N_CLIMBED + 1):
            if not len(at := np.flatnonzero(~broken)):
                break
            x, y = tf.constant(changes.apply(self.x, strengths[at], at)), self.y[at]
            with tf.GradientTape() as tape:
                tape.watch(x)
                scores = tf.math.log(self._run(x) + 1e-30)
                rivals = tf.reduce_max(scores - 1e9 * tf.one_hot(y, scores.shape[1]), 1)
                margins = tf.gather(scores, y, batch_dims=1) - rivals
            gradient, broken[at] = np.asarray(tape.gradient(margins, x)), np.asarray(margins) <= -_MARGIN
            ends = [
                [changes.apply(self.x, strengths[at] + way, at) for way in (h, -h)] for h in 0.05 * np.eye(changes.size)
            ]
            slopes = np.stack([((up - down) * gradient).reshape(len(at), -1).sum(1) for up, down in ends], 1)
            # A change that starts flat, such as a blur, has to be begun before it has a slope.
            strengths[at] = np.clip(
                strengths[at] - _CLIMB_STEP * np.where(slopes, np.sign(slopes), -1), changes.lowest, 1
            )
        return int(broken.sum())


def _read_back(suite: dxnb.Suite) -> Array:
    """From the exported files, by Pillow or the standard library."""

    def share(file: Path) -> Any:
        if file.suffix == ".png":
            return np.asarray(Image.open(file)) / 255
        with wave.open(str(file)) as clip:
            return (np.frombuffer(clip.readframes(clip.getnframes()), "<i2") + 32768.0) / 65535

    with tempfile.TemporaryDirectory() as folder:
        files = sorted(file for file in suite.export(Path(folder) / "out").iterdir() if file.suffix != ".csv")
        shares = np.reshape([share(file) for file in files], suite.inputs.shape)
    low, high = np.asarray(suite.domain.low), np.asarray(suite.domain.high)
    return np.asarray(low + shares * (high - low), np.float32)


def _against_random(name: str) -> Iterator[str]:
    """Severity and the number of conditions are means over the seeds that both broke."""
    case, world = _Case(name), dxnb.Conditions()
    changes, (suite, n_passes) = case.fitted(world), case.searched(world)
    drawn, passed_on = case.drawn(changes, n_passes), case.drawn(changes, n_passes, passes_on=True)
    ours, theirs = np.array([changes.strengths(it or {}) for it in suite.causes or ()]), drawn[suite.seed_index]
    both = ~np.isnan(theirs[:, 0])
    severity = " / ".join(f"{changes.severity(it[both]).mean():.2f}" for it in (ours, theirs))
    counts = " / ".join(f"{np.mean([len(changes.cause(row)) for row in it[both]]):.1f}" for it in (ours, theirs))
    broken = [len(suite), *(np.count_nonzero(~np.isnan(it[:, 0])) for it in (drawn, passed_on))]
    rebuilt = world.apply(suite.seeds, [it or {} for it in suite.causes or ()], domain=case.domain)
    n_rebuilt = sum(map(np.array_equal, rebuilt, suite.inputs))
    n_surviving = np.count_nonzero(case.margins(_read_back(suite), suite.labels) < 0)
    yield (
        f"| `{name}`, {case.model.name} | {len(case.x)} | {n_passes} | {' / '.join(map(str, broken))} | {severity} "
        f"| {counts} | {n_rebuilt} | {n_surviving} |"
    )


def digits() -> Iterator[str]:
    return _against_random("digits")


def cifar10() -> Iterator[str]:
    return _against_random("cifar10")


def speakers() -> Iterator[str]:
    return _against_random("speakers")


def gradient() -> Iterator[str]:
    """Each default condition, and all: the seeds that 3 steps of the search break, and 10 of a gradient."""
    for name in ("digits", "cifar10"):
        case, cells = _Case(name), []
        limits = case.fitted(dxnb.Conditions()).conditions._limits
        for label, chosen in [*((it, {it: limit}) for it, limit in limits.items()), ("all", limits)]:
            world = dxnb.Conditions(**chosen)
            suite = dxnb.explore(
                case.model, case.x, case.y, constraint=world, domain=case.domain, steps=3, shrink=False
            )
            cells.append(f"{label} {len(suite)} / {case.climbed(case.fitted(world))}")
        yield f"{name}, search / gradient: {', '.join(cells)}"


if __name__ == "__main__":
    columns = (
        "| Model | Seeds | Passes | Broken: search / random / passed on | Severity | Conditions | Rebuilt | Survive |"
    )
    timing.run_parts(digits, cifar10, speakers, gradient, header=f"{columns}\n|---|{'--:|' * 7}")
