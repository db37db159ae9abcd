"""What a search is after, and the graphs that score inputs against it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, ClassVar

from dxnb.backends.tensorflow.compile import Rows, RowWise
from dxnb.backends.tensorflow.runtime import Array, Tensor, tf
from dxnb.core.errors import Error, gist
from dxnb.coverage.signals import Signals
from dxnb.data.space import feature_axes
from dxnb.model import group
from dxnb.model.activations import Frame, ReadingPlan
from dxnb.model.batch_splitter import Halver, noticing_full_memory
from dxnb.model.runner import Member

AIM = ("labels", "target")  # The rows that say what each seed is after. A target of -1 is still to be chosen.


@dataclasses.dataclass(frozen=True)
class Goal:
    """The methods from `look` on run inside the graph. `aim` holds the rows in AIM."""

    seeds_can_be_findings: ClassVar[bool] = False

    @property
    def members(self) -> tuple[Member, ...]:
        raise NotImplementedError

    @property
    def key(self) -> Hashable | None:
        """What its graphs are kept under. None if they hold a function of the user's."""
        return self

    def blank_labels(self, count: int) -> Array:
        raise NotImplementedError

    def memory(self, count: int) -> dict[str, Array]:
        """Rows of its own, for seeds that join the batch."""
        return {}

    def reads(self, row: str) -> bool:
        """Does `climb` need this row of the state, beyond those that every goal gets?"""
        return False

    def summary(self, outputs: Array, labels: Array) -> tuple[Array, Array, Array]:
        """For a suite: each input's predictions, its label and its odd one out."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """All that a replay needs."""
        raise NotImplementedError

    def no_gradient(self) -> Error:
        return Error("objective= has no gradient. Compute it from the outputs with TensorFlow, and with no argmax.")

    def look(self, x: Tensor, plans: Sequence[ReadingPlan]) -> tuple[Tensor, list[Frame | None]]:
        """The outputs as (inputs, models, width), and the neurons if there are plans to read them."""
        raise NotImplementedError

    def aim(self, outputs: Tensor, rows: Rows) -> Rows:
        """What to aim at from here. The row "fresh" marks the seeds themselves."""
        raise NotImplementedError

    def terms(self, outputs: Tensor, aim: Rows, lambda1: Tensor) -> list[Tensor]:
        """Their sum is climbed."""
        raise NotImplementedError

    def is_met(self, outputs: Tensor, aim: Rows) -> Tensor:
        """By the margin that makes a finding hold."""
        raise NotImplementedError

    def is_met_at_once(self, outputs: Tensor, aim: Rows) -> Tensor:
        """For a seed itself: is there nothing left to search for?"""
        return self.is_met(outputs, aim)

    def is_met_if_not_finite(self, is_finite: Tensor, fresh: Tensor) -> Tensor:
        """The verdict where some model's output is NaN or infinite. `is_finite` is (inputs, models)."""
        return tf.zeros_like(fresh)

    def climb(self, plans: Sequence[ReadingPlan], rows: Rows, weights: Tensor) -> tuple[Rows, Tensor | None]:
        """For the inputs shown: their "outputs", aim and "terms"; and the gradient of the terms' sum."""
        x, extras = rows["shown"], {}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(x)
            outputs, frames = self.look(x, plans)
            aim = self.aim(tf.stop_gradient(outputs), rows)
            terms = self.terms(outputs, aim, weights[0])
            if plans:
                extras["neuron_values"] = _chosen_values(frames, plans, rows["neurons"])
            terms.append(weights[1] * tf.reduce_sum(extras["neuron_values"], 1) if plans else tf.zeros_like(terms[0]))
            total = tf.add_n(terms)
        return {**aim, **extras, "outputs": outputs, "terms": tf.stack(terms, 1)}, tape.gradient(total, x)


class Examiner:
    def __init__(self, goal: Goal, plans: Sequence[ReadingPlan]) -> None:
        self._goal, self._plans = goal, plans
        self._graphs: dict[str, RowWise] = {}
        self._halver = Halver()

    def appraise(self, rows: Rows, lambda1: float, lambda2: float) -> Rows:
        """One pass forward and back: the verdict on each input shown, and the gradient for its next step."""
        wanted = ("shown", "fresh", *AIM, *(["neurons"] if lambda2 else []), *filter(self._goal.reads, rows))
        weights = tf.constant([lambda1, lambda2], tf.float32)
        return self._run("steered" if lambda2 else "plain", {name: rows[name] for name in wanted}, weights)

    def judge(self, rows: Rows) -> Rows:
        return self._run("judging", {name: rows[name] for name in ("shown", *AIM)})

    def _run(self, kind: str, rows: Rows, *shared: Tensor) -> Rows:
        goal, plans = self._goal, self._plans if kind == "steered" else ()
        if kind not in self._graphs:
            function = (
                functools.partial(_judge, goal) if kind == "judging" else functools.partial(_appraise, goal, plans)
            )
            key = goal.key and (kind, goal.key, tuple(plan.layout for plan in plans))
            xla = group.xla_for(goal.members)
            self._graphs[kind] = group.kept(goal.members, key, lambda: RowWise(function, xla))
        return in_halves(self._halver, lambda some: self._graphs[kind](some, *shared), rows)


def in_halves(halver: Halver, graph: Callable[[Rows], Rows], rows: Rows) -> Rows:
    """Run the models on a search's rows: all at once, unless they do not fit."""
    length = next(iter(rows.values())).shape[0]

    def run(start: int, size: int) -> Rows:
        with explained(size):
            return graph(rows if size == length else {name: part[start : start + size] for name, part in rows.items()})

    first, *rest = halver.map(run, length)
    return {name: tf.concat([part[name] for part in (first, *rest)], 0) for name in first} if rest else first


@contextlib.contextmanager
def explained(batch_size: int) -> Iterator[None]:
    """Around a graph that runs the models on a search's inputs."""
    try:
        with noticing_full_memory(batch_size):
            yield
    except tf.errors.OpError as error:
        raise Error(f"x fails on its way through the models: {gist(error)}. Narrow the domain.") from None


def _judge(goal: Goal, rows: Rows) -> Rows:
    outputs, _ = goal.look(rows["shown"], ())
    return {"outputs": outputs, "met": _verdict(goal, goal.is_met(outputs, rows), outputs)}


def _appraise(goal: Goal, plans: Sequence[ReadingPlan], rows: Rows, weights: Tensor) -> Rows:
    seen, gradient = goal.climb(plans, rows, weights)
    if gradient is None:
        raise goal.no_gradient()
    gradient, outputs = tf.convert_to_tensor(gradient), seen["outputs"]
    has_gradient = _is_finite(gradient) & tf.reduce_any(gradient != 0, feature_axes(gradient))
    met = tf.where(rows["fresh"], goal.is_met_at_once(outputs, seen), goal.is_met(outputs, seen))
    return {
        **seen,
        "gradient": tf.where(tf.math.is_finite(gradient), gradient, tf.zeros_like(gradient)),
        "has_gradient": has_gradient,
        "met": _verdict(goal, met, outputs, rows["fresh"]),
    }


def _verdict(goal: Goal, met: Tensor, outputs: Tensor, fresh: Tensor | None = None) -> Tensor:
    is_finite = tf.reduce_all(tf.math.is_finite(outputs), 2)
    fresh = tf.zeros_like(met) if fresh is None else fresh
    return tf.where(tf.reduce_all(is_finite, 1), met, goal.is_met_if_not_finite(is_finite, fresh))


def _chosen_values(frames: Sequence[Frame | None], plans: Sequence[ReadingPlan], neurons: Tensor) -> Tensor:
    """(inputs, models): the value of the neuron that each seed aims at in each model. 0 for none."""
    columns = []
    for index, (frame, plan) in enumerate(zip(frames, plans, strict=True)):
        assert frame is not None
        values = Signals(frame, plan.layout).per_input
        is_chosen = tf.range(plan.layout.size, dtype=tf.int64) == neurons[:, index, None]
        columns.append(tf.reduce_sum(tf.where(is_chosen & tf.math.is_finite(values), values, 0.0), 1))
    return tf.stack(columns, 1)


def _is_finite(rows: Tensor) -> Tensor:
    return tf.reduce_all(tf.math.is_finite(rows), feature_axes(rows))
