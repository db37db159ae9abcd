"""`dxnb.sense` and `dxnb.SenseSearch`: DeepSensor's search, in one call or step by step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.excitable.attribution import FastAttribution
from dxnb.excitable.game_layers import select_layers
from dxnb.excitable.goal import ExcitationGoal
from dxnb.excitable.gradient_ascent import GradientAscent
from dxnb.excitable.result import checked_threshold
from dxnb.excitable.swarm import Swarm
from dxnb.generate import constraints, step_settings
from dxnb.generate.explore import AS_IT_IS, Search
from dxnb.generate.run import Run, interruptible
from dxnb.generate.setup import SearchSetup
from dxnb.generate.step_settings import StepSettings
from dxnb.generate.suite import Suite
from dxnb.model import selection
from dxnb.model.forward import default_row_count
from dxnb.model.group import chosen_margin

METHODS = ("gradient", "swarm")
_STEPS = {"gradient": 30, "swarm": 10}
_LAMBDA1 = {"gradient": 1.0, "swarm": 0.0}
_PARTICLES = 100


class SenseSearch(Search):
    """The search of `dxnb.sense`, to take by hand like a `dxnb.Search`. It takes the same arguments as `sense`."""

    _goal: ExcitationGoal

    def __init__(
        self,
        model: Model,
        x: Any,
        y: Any = None,
        *,
        eps: Any = None,
        method: str = "gradient",
        domain: Domain | None = None,
        steps: int | None = None,
        step_size: Any = None,
        particles: int | None = None,
        lambda1: float | None = None,
        threshold: float = 0.5,
        layers: selection.Selection = None,
        preprocess: Any = None,
        task: str | None = None,
        tolerance: float | None = None,
        output: str | int | None = None,
        margin: float | None = None,
        shrink: bool = False,
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        max_batches: int | None = None,
        seed: int = 0,
    ) -> None:
        method, self._threshold = checks.choice("method", method, METHODS), checked_threshold(threshold)
        steps, layers = checks.optional_count("steps", steps) or _STEPS[method], selection.settled(layers)
        if method == "gradient" and particles is not None:
            raise Error(f"particles={checks.brief(particles)} is for method='swarm'. Pass that, or leave it out.")
        self._n_particles = checks.optional_count("particles", particles) or (_PARTICLES if method == "swarm" else 0)
        ball = "ball" if eps is None else constraints.Ball(eps)
        self._setting = setting = SearchSetup(
            model,
            x,
            y,
            domain=domain,
            preprocess=preprocess,
            output=output,
            batch_size=batch_size,
            max_batches=max_batches,
            seed=seed,
            class_names=class_names,
        )
        setting.check_one_model()
        if setting.seeds.y is None:
            raise Error("y=None, and a loss needs to know what is right. Pass the labels after the seeds.")
        if self._n_particles and batch_size is None:
            setting.batch_size = max(1, default_row_count(setting.structures[0]) // self._n_particles)
        model_group = setting.make_group(task, tolerance)
        labels = model_group.labels(setting.seeds.y, setting.seeds.count)
        players = select_layers(model_group, setting.structures[0], setting.sample, "channel", layers)
        margin = chosen_margin(margin, setting.runners)
        self._goal = ExcitationGoal(
            model_group,
            margin,
            True,
            True,
            attribution=FastAttribution.of(players),
            steps=steps,
            takes_turns=method == "gradient",
        )
        settings = {"method": "sense", "search": method, "steps": steps, "shrink": shrink}
        settings |= {"particles": self._n_particles or None, "threshold": self._threshold}
        settings["layers"] = [group.key for group in players.layout.groups]
        first = self._step_settings(ball, step_size, _LAMBDA1[method] if lambda1 is None else lambda1, 0)
        self._run = Run(setting, self._goal, first, settings, labels=labels, memory=self._memory)

    def change(  # type: ignore[override]  # It has no conditions to hold.
        self,
        *,
        eps: Any = AS_IT_IS,
        constraint: Any = AS_IT_IS,
        step_size: Any = AS_IT_IS,
        lambda1: float = AS_IT_IS,
        lambda2: float = AS_IT_IS,
    ) -> None:
        """Go on from here with other settings. A new `eps`, short for `constraint=Ball(eps)`, sets the bars anew."""
        constraint = constraint if eps is AS_IT_IS else constraints.Ball(eps)
        super().change(constraint=constraint, step_size=step_size, lambda1=lambda1, lambda2=lambda2)

    def _step_settings(self, constraint: Any, step_size: Any, lambda1: float, lambda2: float) -> StepSettings:
        space = self._setting.space
        ball = constraints.chosen(constraint, space)
        if not isinstance(ball, constraints.Ball) or ball.norm != "inf":
            raise Error(f"constraint={checks.brief(constraint)} does not go with sense. Pass dxnb.Ball(eps).")
        if lambda2:
            raise Error(f"lambda2={checks.brief(lambda2)} steers by coverage, which sense does not. Leave it out.")
        lambda1, kind = checks.number("lambda1", lambda1, least=0), Swarm if self._n_particles else GradientAscent
        step = step_settings.chosen_step(step_size, space)
        shared = (
            space,
            ball,
            np.asarray(kind.default_step * ball._radii) if step is None else step,
            self._goal,
            self._threshold,
        )
        n_rows = default_row_count(self._setting.structures[0])
        step_rule = (
            Swarm(*shared, n_particles=self._n_particles, n_rows=n_rows, lambda1=lambda1)
            if self._n_particles
            else GradientAscent(*shared)
        )
        return StepSettings(step_rule, lambda1, 0.0, None if step_size is None else checks.plain(step_size))


class _OneWay(SenseSearch):
    """A search that keeps no history, since `sense` never rewinds."""

    _memory = 0


def sense(
    model: Model,
    x: Any,
    y: Any = None,
    *,
    eps: Any = None,
    method: str = "gradient",
    domain: Domain | None = None,
    steps: int | None = None,
    step_size: Any = None,
    particles: int | None = None,
    lambda1: float | None = None,
    threshold: float = 0.5,
    layers: selection.Selection = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    margin: float | None = None,
    shrink: bool = False,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Suite:
    """Raise the share of excitable neurons near each seed, until the model is wrong.

    Args:
        eps: How far each value may move, in raw units: one number, or one for each column or channel. By default
            a tenth of each one's range in the domain.
        method: "gradient" climbs a smooth count of them. "swarm" is DeepSensor's particle swarm.
        steps: The most for each seed. By default 30, or 10 rounds of the swarm.
        step_size: The longest step, by default 1.5 `eps`; or the swarm's top speed, by default 2 `eps`.
        particles: For the swarm, how many to each seed. By default 100.
        lambda1: The weight of the loss beside the count. By default 1, and 0 for the swarm.
        threshold: A neuron is excitable above this share of the largest value that FGSM gives its layer.
        layers: Whose neurons count, as in `dxnb.cover`.
        shrink: Off by default, so that a finding is the input whose neurons were counted.

    The other arguments are those of `dxnb.explore`. The history of the share is in the suite's `fitness`.
    """
    arguments = locals()
    with interruptible():
        search = _OneWay(**arguments)
    return search.run()
