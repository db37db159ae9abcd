"""`dxnb.gauge`: DeepGauge's experiment, with the control that the paper lacks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dxnb.core import checks, nests, shapes
from dxnb.core.arguments import naming
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import INCOMPLETE, radius
from dxnb.core.types import Array, Model, Nest
from dxnb.coverage import criteria as criteria_module
from dxnb.coverage.cover import cover
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.result import Coverage
from dxnb.data.labels import arrays_for_each
from dxnb.data.reader import Limit
from dxnb.data.seeds import Seeds
from dxnb.generate import constraints
from dxnb.generate.attack import IN_A_BALL, METHODS, attack
from dxnb.generate.gains import Gains
from dxnb.generate.suite import Suite
from dxnb.model.loading import as_model

_PAPER_ATTACKS = ("fgsm", "bim", "jsma", "cw")
_PAPER_EPS = 0.3  # As a share of the range.


def gauge(
    model: Model,
    x: Any,
    y: Any = None,
    *,
    profile: Profile | None = None,
    sets: Iterable[str] | Mapping[str, Any] = _PAPER_ATTACKS,
    benign: Any = None,
    criteria: criteria_module.Choice = None,
    eps: Any = None,
    domain: Domain | None = None,
    task: str | None = None,
    tolerance: float | None = None,
    output: str | int | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Gains:
    """Measure what each set of inputs adds to the coverage of a test set, beside as many benign inputs.

    Args:
        model, profile, criteria, batch_size, max_batches: As for `dxnb.cover`.
        x, y: The test set. The attacks start from it, and they alone need `y`.
        sets: Names of attacks, or a dict from names of yours to attacks' names, suites or arrays.
        benign: Real inputs that are neither in `x` nor in the profile's training set. By default a random half of
            `x` is set aside for this.
        eps, domain, task, tolerance, output, seed: For the attacks. By default `eps` is 0.3 of each value's range.

    Raises:
        dxnb.Interrupted: On an interrupt, with the sets measured so far in `.partial`.
    """
    model, wanted = as_model(model), _chosen(sets)
    generator = np.random.default_rng(checks.count("seed", seed, least=0))
    x, y, benign, notes = _split(Seeds(x, y, Limit(max_batches, batch_size)), benign, generator)
    if y is None and any(isinstance(source, str) for source in wanted.values()):
        raise Error("y=None, and an attack needs to know what is right. Pass the labels of x as y=.")
    for name, source in wanted.items():
        if isinstance(source, str):
            continue
        _check_alike(f"sets[{name!r}]", source, x)
        if len(source) > len(benign):
            raise Error(
                f"sets= has {len(source):,} inputs in {name!r}, and there are only {len(benign):,} benign ones for "
                "its control. Pass more as benign=, or a smaller set."
            )
    if len(x) > len(benign) and y is not None:
        notes.append(f"The attacks start from the first {len(benign):,} inputs, as there are no more benign ones.")
    if eps is None:
        eps = constraints.default_eps(_span(domain, x), _PAPER_EPS)
    settings: dict[str, Any] = {"domain": domain, "task": task, "tolerance": tolerance, "output": output}
    settings |= {"batch_size": batch_size, "seed": seed}

    def measured(inputs: Array) -> Coverage:
        return cover(model, inputs, profile=profile, criteria=criteria, batch_size=batch_size)

    def gain(inputs: Array) -> Coverage:
        return (measured(inputs) if len(inputs) else Coverage(base._data.blank())) - base

    criteria = criteria_module.chosen(criteria, has_profile=profile is not None)
    gains = None
    try:
        base = measured(x)
        gains = Gains(base, {}, {}, notes, complete=False)
        for name, source in wanted.items():
            if isinstance(source, str):
                seeds, own_eps = slice(len(benign)), eps if source in IN_A_BALL else None
                suite = attack(model, x[seeds], _rows(y, seeds), method=source, eps=own_eps, **settings)
                if not len(suite):
                    gains.notes.append(f"{name} found nothing.")
                source = suite.inputs
            gains.added[name], gains.control[name] = gain(source), gain(benign[: len(source)])
    except KeyboardInterrupt:
        if gains:
            gains.notes.append(INCOMPLETE)
        raise Interrupted(gains, f"{len(gains.added) if gains else 0} sets") from None
    if in_a_ball := [name for name, source in wanted.items() if isinstance(source, str) and source in IN_A_BALL]:
        sizes = f"eps={radius(eps)} for {', '.join(in_a_ball)}."
        gains.notes.append(f"{sizes} Only inputs that fool the model count.")
    gains.complete = True
    return gains


def _span(domain: object, x: Array) -> Array:
    if isinstance(domain, Domain):
        span = np.asarray(np.subtract(domain.high, domain.low), float)
    else:
        axis = 0 if shapes.is_table(x.shape[1:]) and x.shape[1] <= shapes.WIDEST_TABLE else None
        span = np.asarray(np.nanmax(x, axis).astype(float) - np.nanmin(x, axis))
    return span if span.any() else np.ones(())


def _chosen(sets: Any) -> dict[str, Any]:
    """Each is an attack's name or an array."""
    if isinstance(sets, str | Suite):
        sets = {sets if isinstance(sets, str) else "suite": sets}
    elif isinstance(sets, list | tuple) and all(isinstance(name, str) for name in sets):
        sets = {name: name for name in sets}
    if not isinstance(sets, Mapping) or not sets:
        raise Error(f"sets={checks.brief(sets)} names no sets. Pass ['fgsm', 'cw'], say, or {{'mine': suite}}.")
    chosen: dict[str, Any] = {}
    for name, source in sets.items():
        if isinstance(source, str):
            chosen[str(name)] = checks.choice("sets", source.lower(), METHODS)
        else:
            chosen[str(name)] = source.inputs if isinstance(source, Suite) else _array(f"sets[{name!r}]", source)
    return chosen


def _array(name: str, inputs: Any) -> Array:
    with naming(x=name):
        seeds = Seeds(inputs)
    return seeds.rows(0, seeds.count)


def _check_alike(name: str, inputs: Array, x: Array) -> None:
    if inputs.shape[1:] != x.shape[1:]:
        raise Error(f"{name}={checks.brief(inputs)} does not match x={checks.brief(x)}. Pass inputs of one shape.")


def _split(seeds: Seeds, benign: Any, generator: np.random.Generator) -> tuple[Array, Any, Array, list[str]]:
    """The test set, its labels, and the benign inputs in a random order."""
    x, y = seeds.rows(0, seeds.count), None if seeds.y is None else arrays_for_each("y", seeds.y, seeds.count)
    if benign is not None:
        _check_alike("benign", benign := _array("benign", benign), x)
        return x, y, generator.permutation(benign), []
    if len(x) < 2:
        raise Error("benign=None, and x holds one input, so none can be set aside. Pass more.")
    kept, aside = np.split(generator.permutation(len(x)), [len(x) // 2])
    kept.sort()
    note = f"A random {len(aside):,} of the {len(x):,} inputs were set aside as the benign ones."
    return x[kept], None if y is None else _rows(y, kept), x[aside], [note]


def _rows(y: Nest, rows: slice | Array) -> Nest:
    return nests.map_structure(lambda part: part[rows], y)
