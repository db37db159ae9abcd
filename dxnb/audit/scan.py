"""`dxnb.scan`: what is wrong with this model?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dxnb.audit import caller
from dxnb.audit.context import Request
from dxnb.audit.result import Scan
from dxnb.audit.scanner import Scanner
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted


def scan(
    model: Any,
    x_test: Any,
    y_test: Any = None,
    *,
    train: Any = None,
    baseline: Any = None,
    slices: Any = None,
    conditions: Any = None,
    serious: Mapping[str, float] | None = None,
    skip: str | Iterable[str] = (),
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Scan:
    """Run every check that the arguments allow, on samples of bounded size, and list the problems, worst first.

    Args:
        model: A network or its file. A function from a batch to its outputs, or a `.tflite` file, gets the checks that
            do not look inside. It is left as it was.
        x_test, y_test: Inputs that it was not trained on, in raw units, and their labels: arrays, a DataFrame,
            sentences or a batched dataset.
        train: What it was trained on: `(x_train, y_train)`, a dataset, or the inputs alone.
        baseline: An earlier version, to compare it with.
        slices: Groups of tests that you care about, by name.
        conditions: A `dxnb.Conditions` with the changes that your inputs may really undergo. By default mild ones.
        serious: For any kind of check, the size from which its problems are serious, such as `{"fragile": 0.2}`.
        skip: The kinds of check to leave out.
        tolerance: For a regressor, the error up to which an input counts as right. Without it, the errors themselves
            are compared.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the result of the checks so far in `.partial`.
    """
    return scanner(**locals(), names=caller.expressions(scan)).run()


def scanner(
    model: Any,
    x_test: Any,
    y_test: Any = None,
    *,
    train: Any = None,
    serious: Any = None,
    skip: Any = (),
    names: Mapping[str, str] | None = None,
    setup: Mapping[str, str] | None = None,
    **others: Any,
) -> Scanner:
    """A scan that has not begun, from the arguments of `scan`. `names` has the user's expression for any of them."""
    names = dict(names or {})
    if isinstance(train, list) and len(train) == 2 and hasattr(train[1], "shape") and not isinstance(x_test, list):
        train = tuple(train)  # A model of two inputs would have a list of tests too.
    if isinstance(train, tuple) and len(train) != 2:
        raise Error(f"{option('train', checks.brief(train))} is no pair. Pass train=(x_train, y_train).")
    x_train, y_train = train if isinstance(train, tuple) else (train, None)
    if whole := names.pop("train", None):
        parts = {"x_train": f"{whole}[0]", "y_train": f"{whole}[1]"} if isinstance(train, tuple) else {"x_train": whole}
        names = parts | names
    try:
        request = Request(model, x_test, y_test, x_train, y_train, **others)
        return Scanner(request, serious=serious, skip=skip, names=names, setup=setup)
    except KeyboardInterrupt:
        raise Interrupted(None) from None
