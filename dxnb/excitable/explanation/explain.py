"""`dxnb.explain`: where in an input the model looks."""

from collections.abc import Sequence
from typing import Any

from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural
from dxnb.core.types import Model
from dxnb.data.reader import Limit
from dxnb.excitable.explanation.result import Explanation
from dxnb.excitable.explanation.run import ExplanationRun, Question, source_of
from dxnb.model import tasks
from dxnb.model.layout import CONVENTIONS
from dxnb.model.runner import check_alone, make_runners


def explain(
    model: Model,
    x: Any,
    *,
    target: Any = None,
    neuron: tuple[str, int] | None = None,
    neurons: str = "channel",
    baseline: Any = None,
    steps: int | None = None,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Explanation:
    """Share out a class's logit, or a neuron's value, among the parts of each input, by integrated gradients.

    Args:
        model: A Keras or PyTorch model. It is left as it was.
        x: A batch of images, audio clips, rows, tokens or sentences, in raw units.
        target: A class or its name, a regressor's output, or one for each input. By default the predicted class.
        neuron: In place of `target`, a layer's key and an index. A channel counts by its mean.
        neurons: What a neuron is, as in `dxnb.cover`.
        baseline: What the input is compared with: a number, one input, or one for each. By default 0, or for a table
            with words in it the median row.
        steps: On the way from the baseline. By default 27, 81 or 243: the fewest with which a map adds up within 1%.
        domain: It only says how to show the inputs.
        batch_size: How many rows go through the model at once.
        seed: Every tool takes one. Nothing here is random.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the inputs done so far in `.partial`.
    """
    if target is not None and neuron is not None:
        raise Error(
            f"target={checks.brief(target)} and neuron={checks.brief(neuron)} both say what to explain. Pass one."
        )
    checks.count("seed", seed, least=0)
    neurons = checks.choice("neurons", neurons, list(CONVENTIONS))
    steps, batch_size = checks.optional_count("steps", steps), checks.optional_count("batch_size", batch_size)
    run = None
    try:
        runners, _alive = make_runners(model, preprocess, output)
        check_alone(runners)
        source = source_of(runners[0], x, baseline, Limit(max_batches, batch_size))
        run = ExplanationRun(
            source, Question(target, neuron, neurons, steps, domain, task, tasks.class_names(class_names))
        )
        run.finish(batch_size)
    except KeyboardInterrupt:
        partial = run.result(complete=False) if run and run.done else None
        raise Interrupted(partial, plural(len(partial or ()), "input")) from None
    return run.result(complete=True)
