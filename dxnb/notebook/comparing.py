"""Compare the tests on a `%dnn_cover` line with its training inputs, after both have been read once."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from dxnb.core import errors
from dxnb.core.text import plural
from dxnb.core.types import Model
from dxnb.coverage.gaps.find import find_gaps
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.surprise.measure import surprise
from dxnb.data import batches
from dxnb.notebook.findings import Findings
from dxnb.notebook.input_sample import InputSample

_MOST_ROWS, _MOST_BYTES = 20_000, 2**28  # Kept of one iterator, while the magic runs.


class Rereadable:
    """Inputs that can be read again. Of an iterator, that is a random sample of what was read from `first`."""

    def __init__(self, model: Model, x: Any, name: str) -> None:
        self._model, self._name = model, name
        self._sample = InputSample(_MOST_ROWS, _MOST_BYTES) if isinstance(x, Iterator) else None
        self._batch_size, self._has_failed = 1, False
        self.first = x if self._sample is None else self._tapped(x, self._sample)

    def _tapped(self, x: Iterator[Any], sample: InputSample) -> Iterator[batches.Item]:
        for item in batches.streamed(x, None, batches.n_inputs_of(self._model)):
            n_before = sample.n_rows
            try:
                sample.add(self._model, item.x)
            except Exception:  # Its reader says what is wrong with it, or else `again` does.
                self._has_failed = True
            self._batch_size = max(self._batch_size, sample.n_rows - n_before)
            yield item
        if not (sample or self._has_failed):
            raise errors.Error(f"The iterator of the {self._name} holds no inputs. If it is used up, make it anew.")

    def again(self) -> Any:
        """In no more batches than there were, so that the same `max_batches` cuts none off."""
        if self._sample is None:
            return self.first
        if self._has_failed or self._sample.holds_datasets:
            raise errors.Error(f"The {self._name} come from an iterator whose rows cannot be kept. Pass a dataset.")
        return self._sample.in_batches(self._batch_size)

    @property
    def notes(self) -> list[str]:
        if self._sample is None or self._sample.n_kept == self._sample.n_rows:
            return []
        part = f"{self._sample.n_kept:,} of the {plural(self._sample.n_rows, 'input')}"
        return [f"The {self._name} came from an iterator, so this is of a random {part}, numbered anew."]


def compared(
    model: Model,
    tests: Rereadable,
    train: Rereadable | None,
    profile: Profile,
    class_names: list[str] | None,
    shared: dict[str, Any],
) -> Findings:
    """`shared` holds the arguments of both tools. One that fails becomes a note, so that the coverage is not lost."""
    gaps, scored, notes = None, None, list[str]()
    if train is not None:
        with _noting("Could not look for gaps", notes):
            gaps = find_gaps(model, tests.again(), train.again(), class_names=class_names, **shared)
            gaps.notes += tests.notes + train.notes
    with _noting("Could not check for drift", notes):
        scored = surprise(model, tests.again(), profile=profile, **shared)
        scored.notes += tests.notes
    return Findings(gaps, scored, notes=tuple(notes))


@contextlib.contextmanager
def _noting(failure: str, notes: list[str]) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.Warning)  # Measuring has warned of these inputs already.
            yield
    except errors.Error as error:
        notes.append(f"{failure}. {error}")
    except Exception as error:
        notes.append(f"{failure}. {type(error).__name__}: {errors.summarize_error(error)}.")
