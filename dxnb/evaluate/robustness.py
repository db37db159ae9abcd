"""`dxnb.robustness`: accuracy under PGD, and the CLEVER score."""

import math
from typing import Any

import numpy as np

from dxnb.backends.base import adapt
from dxnb.core import checks, progress
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.types import Model
from dxnb.data import infer_domain
from dxnb.data.labelled import Examples
from dxnb.data.reader import Limit
from dxnb.evaluate.clever import Clever
from dxnb.evaluate.robustness_result import Robustness
from dxnb.evaluate.survival import ball_of, survivors
from dxnb.generate.attack import attack
from dxnb.model import tasks
from dxnb.model.forward import default_row_count
from dxnb.model.predictor import PredictOptions, Predictor


def robustness(
    model: Model,
    x: Any,
    y: Any = None,
    *,
    eps: Any = None,
    norm: float | str | None = None,
    steps: int | None = None,
    clever: int = 10,
    clever_norm: float | str = 2,
    clever_radius: float | None = None,
    clever_samples: tuple[int, int] = (20, 16),
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Robustness:
    """Measure a model's accuracy under PGD, and how far its first inputs seem to lie from another class.

    Args:
        eps, norm, steps: Of PGD, as in `dxnb.attack`. By default a tenth of each value's range, in "inf", and 40.
        clever: How many of the inputs get a CLEVER score. Only a classifier has one.
        clever_norm: 2 or "inf".
        clever_radius: Of the ball in which gradients are sampled, and so the highest score. By default the smallest
            that holds PGD's ball.
        clever_samples: How many batches of points are drawn for each input, and their size.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt. Once PGD has ended, `.partial` holds the result so far.
    """
    clever = checks.count("clever", clever, least=0)
    if not isinstance(clever_norm, str | int | float) or clever_norm not in (2, "inf", math.inf):
        raise Error(f"clever_norm={checks.brief(clever_norm)} is unknown. Pass 2 or 'inf'.")
    clever_norm = 2 if clever_norm == 2 else "inf"
    radius = None if clever_radius is None else checks.positive("clever_radius", clever_radius)
    if not isinstance(clever_samples, tuple | list) or len(clever_samples) != 2:
        raise Error(f"clever_samples={checks.brief(clever_samples)} is no pair. Pass batches and their size: (20, 16).")
    samples = (
        checks.count("clever_samples[0]", clever_samples[0], least=3),
        checks.count("clever_samples[1]", clever_samples[1]),
    )
    options = PredictOptions(preprocess, task, tolerance, output, batch_size)
    try:
        examples = Examples.of(x, y, ("x", "y"), Limit(max_batches, batch_size))
        predictor = Predictor(model, examples.x, options)
        domain, _, inferred = infer_domain.settle(domain, examples.scanned())
        suite = attack(
            predictor.model,
            *examples[:2],
            eps=eps,
            norm=norm,
            steps=steps,
            domain=domain,
            seed=seed,
            **options._asdict(),
        )
        outputs = predictor.outputs(admitted := suite._data.space.admitted(examples.x))
    except KeyboardInterrupt:
        raise Interrupted(None) from None
    ball = ball_of(suite)
    assert ball is not None
    radii = np.broadcast_to(ball.eps, suite._data.space.shape)
    is_widened = (ball.norm, clever_norm) == ("inf", 2)
    radius = radius or float(np.linalg.norm(radii) if is_widened else radii.max())
    count = min(clever, len(examples.x)) if isinstance(predictor.task, tasks.Classify) else 0
    scorer = Clever(
        predictor.model_group,
        suite._data.space,
        clever_norm,
        radius,
        *samples,
        batch_size or default_row_count(predictor.structure),
    )
    settings = {
        "model": adapt(predictor.model).name,
        "eps": ball.eps,
        "norm": ball.norm,
        "steps": suite._data.settings["steps"] - 1,
    }
    settings |= {"clever_norm": clever_norm, "clever_radius": radius, "clever_samples": samples, "seed": seed}
    settings |= {"task": suite._data.settings["task"]}
    is_right, scores = ~predictor.is_wrong(outputs, predictor.model_group.labels_of(examples)), list[float]()
    survives, notes = survivors(suite, is_right)
    notes += predictor.notes_on(outputs, "which count as wrong")
    notes += [*inferred, *predictor.model_group.notes, *examples.notes]

    def result() -> Robustness:
        return Robustness(is_right, survives, np.array(scores), settings, notes, complete=len(scores) == count)

    try:
        with progress.bar("CLEVER", count, "inputs") as bar:
            for at, row in enumerate(admitted[:count]):
                generator = np.random.default_rng([seed, at])
                scores.append(scorer.score(row, outputs[at], generator) if is_right[at] else 0)
                bar.update()
    except KeyboardInterrupt:
        raise Interrupted(result(), f"{len(scores):,} CLEVER scores") from None
    return result()
