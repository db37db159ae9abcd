"""The small everyday changes that a scan tries on its tests."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dxnb.audit.checks.base import Skipped
from dxnb.audit.context import READING, Context
from dxnb.audit.sample import Sample
from dxnb.conditions import text
from dxnb.conditions.conditions import Conditions
from dxnb.core import nests, shapes
from dxnb.core.errors import Error
from dxnb.core.text import number, plural
from dxnb.core.types import Array, Nest
from dxnb.evaluate import sweeps
from dxnb.model import tasks

_NOISE = 0.05  # Of a column's spread.
# A cutoff, of the sample rate. The default of `Conditions` takes half of the band: no everyday change.
_TELEPHONE = 3400 / 8000
_PHRASES = {
    "rotate": "a turn of {value}° either way",
    "shear": "a slant of {value}° either way",
    "zoom": "a zoom of {share} in or out",
    "shift": "a shift of {value} {unit} in a random direction",
    "blur": "a blur of {value} pixels",
    "motion": "a camera shake of {value} pixels",
    "brightness": "{share} more or less brightness",
    "contrast": "{share} more or less contrast",
    "noise": "{share} random noise",
    "fog": "{share} fog",
    "jpeg": "JPEG compression at quality {value}",
    "gain": "the volume changed by {value} dB",
    "speed": "the speed changed by {share}",
    "muffle": "the sound muffled above {value} Hz",
    "clip": "{share} of the peak clipped",
    "typo": "{value} typo{s}",
    "case": "the case of {value} word{s} changed",
    "punctuation": "{value} punctuation mark{s} changed",
    "drop": "{value} word{s} dropped",
    "swap": "{value} pair{s} of words swapped",
}


class Change(NamedTuple):
    """One change, made to every input of a sample."""

    told: str  # It follows "with".
    inputs: Nest
    code: str


def each(context: Context, test: Sample) -> Iterator[Change]:
    """Each condition by itself at its limit, where the curves of `dxnb.stress` end. A table has noise instead."""
    request = context.request
    if request.conditions is None and is_table(context, test.inputs):
        yield _noisy_table(context, test)
        return
    conditions = request.conditions if isinstance(request.conditions, Conditions) else Conditions()
    try:
        fitted = sweeps.fitted(conditions, test.inputs, request.domain, context.task, request.seed)
    except Error as error:
        raise Skipped(f"No everyday change could be made to these inputs. {error}") from None
    arguments = "$model, $x_test" + ", $y_test" * (request.y_test is not None)
    if request.conditions is None and (rate := fitted.domain and fitted.domain.sample_rate):
        milder = Conditions(**fitted.conditions._limits | {"muffle": round(_TELEPHONE * rate)})
        fitted = sweeps.fitted(milder, test.inputs, request.domain, context.task, request.seed)
        arguments += f", conditions=dxnb.{milder!r}"
    options = "conditions", "domain", *READING, "tolerance", "class_names", "max_batches"
    code, change = context.calls.call("stress", arguments, *options), fitted.on(test.inputs, 0)
    for name, (*_, limit) in fitted.severities.items():
        phrase = "{name} of {value}" if name in conditions._own else _PHRASES[name]
        value, share, ending = number(limit), f"{number(100 * limit)}%", "s" * int(limit != 1)
        unit = fitted.units[name].removesuffix("s") + ending
        told = phrase.format(name=name, value=value, share=share, unit=unit, s=ending)
        yield Change(told, change(name, -1, np.s_[:]), code)


def is_table(context: Context, inputs: Nest) -> bool:
    if nests.is_nested(inputs) or len(inputs.shape) != 2 or (inputs.shape[1] == 1 and text.is_text(np.asarray(inputs))):
        return False
    domain = context.request.domain
    is_sound = inputs.shape[1] > shapes.WIDEST_TABLE or bool(domain and domain.sample_rate)
    return hasattr(inputs, "iloc") or hasattr(inputs, "tocsr") or not is_sound


def _noisy_table(context: Context, test: Sample) -> Change:
    """Only columns with fractions are measurements. Whole numbers may be codes, which no noise changes."""
    table, generator, moved = test.inputs.copy(), context.generator("noise"), []
    cells = getattr(table, "iloc", table)
    for at in range(0 if hasattr(table, "tocsr") else table.shape[1]):
        values = np.asarray(cells[:, at])
        if spread := _spread(values):
            noisy = values + _NOISE * spread * generator.standard_normal(len(values))
            cells[:, at] = noisy.clip(np.nanmin(values), np.nanmax(values)).astype(values.dtype)
            moved.append(at)
    if not moved:
        raise Skipped(
            "No column holds measurements with fractions, so it is not known what a small change is. Pass your own as "
            "conditions=dxnb.Conditions(name=(function, limit))."
        )
    told = (
        f"slight measuring errors in {plural(len(moved), 'column')} ({number(100 * _NOISE)}% of how much each varies)"
    )
    return Change(told, table, _search(context, test, moved))


def _spread(values: Array) -> float:
    """The standard deviation of a normal column with these quartiles, which a few wild values do not move."""
    if values.dtype.kind != "f" or not (values[np.isfinite(values)] % 1).any():
        return 0.0
    low, high = np.quantile(values[np.isfinite(values)], [0.25, 0.75])
    return float(high - low) / 1.349


def _search(context: Context, test: Sample, columns: list[int]) -> str:
    """Code that finds the least change of those columns that misleads the model."""
    if context.request.y_test is None or type(context.task) not in (tasks.Classify, tasks.Regress):
        return context.closer_look(test, np.arange(len(test)))
    names: Any = test.inputs.columns[columns].tolist() if hasattr(test.inputs, "iloc") else columns
    free = "" if len(columns) == test.inputs.shape[1] else f"free={names!r}".replace("$", "$$")
    arguments = f"$model, $x_test, $y_test, constraint=dxnb.Features({free}), batch_size=50, max_batches=1"
    if not context.judge.has_verdicts:
        arguments += f", tolerance={context.error_scale:.2g}"
    return context.calls.call("explore", arguments, *READING, "tolerance", "domain", "class_names")
