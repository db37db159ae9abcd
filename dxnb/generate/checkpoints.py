"""Save a long search now and then as an ordinary suite, and go on from that."""

import json
import time
from typing import Any

import numpy as np

from dxnb.backends.base import xp
from dxnb.core import checks
from dxnb.core.arguments import option
from dxnb.core.digest import digest
from dxnb.core.errors import Error, warn
from dxnb.generate.batch import SearchBatch
from dxnb.generate.run import Run
from dxnb.generate.state import FOUND, UNFINISHED, FinishedSeeds
from dxnb.generate.suite import Suite
from dxnb.model.tasks import Task
from dxnb.store import archive

_PAUSE, _SLOWNESS = 30.0, 10  # Seconds between two saves, or so many times as long as the last one took.
_FREE_TO_CHANGE = ("batch_size",)


class Checkpoint:
    """The file that one search is saved to and resumed from."""

    def __init__(self, path: object, run: Run, task: Task) -> None:
        """It takes over what the file holds. One that is not there is written now, to show that it can be."""
        self._path, self._run, self._task = checks.path("checkpoint", path), run, task
        seeds, labels = run.setting.seeds, run.loop.labels
        digests = [digest([run.setting.space.admitted(chunk)]) for _, chunk in seeds.chunks()]
        run.settings["seeds"] = digest(digests)
        run.settings["labels"] = None if labels is None else digest([labels])
        if self._path.exists() and self._path.stat().st_size:
            self._resume(self._saved())
        else:
            try:
                run.suite().save(self._path)
            except Error:
                raise Error(
                    f"{option('checkpoint', repr(str(self._path)))} cannot be written. Name a file in a folder that "
                    "has room."
                ) from None
        self._due = time.monotonic() + _PAUSE

    def now_and_then(self) -> None:
        if (began := time.monotonic()) >= self._due:
            self.save(self._run.suite())
            self._due = time.monotonic() + max(_PAUSE, _SLOWNESS * (time.monotonic() - began))

    def save(self, suite: Suite) -> None:
        try:
            suite.save(self._path)
        except Error as error:  # A full disk must not cost the search.
            warn(f"{option('checkpoint')} was not brought up to date. {error}")

    def _saved(self) -> Suite:
        with archive.reading(self._path) as saved:
            if saved.header["kind"] == "suite" and "seeds" in saved.header["settings"]:
                return Suite._restore(saved, saved.header)
        raise self._error_for("holds a result that is no checkpoint")

    def _error_for(self, reason: str) -> Error:
        return Error(
            f"{option('checkpoint', repr(str(self._path)))} {reason}. It is left as it is: pass another name, or "
            "delete it."
        )

    def _resume(self, saved: Suite) -> None:
        ours, theirs = _identity(self._run.suite()), _identity(saved)
        if differing := [name for name in ours if name not in _FREE_TO_CHANGE and ours[name] != theirs.get(name)]:
            raise self._error_for(f"is of another search, which differs in: {', '.join(differing)}")
        finished_groups, size = [], self._run.setting.batch_size
        for start in range(0, len(saved), size):
            finished_groups.append(self._found_again(saved, slice(start, start + size)))
        for outcome in set(np.unique(saved._data.outcomes).tolist()) - {FOUND, UNFINISHED}:
            finished_groups.append(FinishedSeeds.bare(outcome, np.flatnonzero(saved._data.outcomes == outcome)))
        self._run.take_over(finished_groups)

    def _found_again(self, saved: Suite, rows: slice) -> FinishedSeeds:
        """A suite keeps what the models said, and FinishedSeeds their outputs."""
        found = saved._data.findings
        inputs, steps, causes = found.inputs[rows], saved.steps[rows], saved.causes and saved.causes[rows]
        labels = self._task.labels(saved.labels[rows], len(inputs))
        asked: SearchBatch = {"candidate": inputs, "labels": labels, "target": steps * 0}
        outputs = self._run.loop.evaluator.evaluate(asked)["outputs"]
        return FinishedSeeds(
            FOUND, saved.seed_index[rows], steps, found.seeds[rows], inputs, xp.to_numpy(outputs), labels, causes=causes
        )


def _identity(suite: Suite) -> dict[str, Any]:
    results = suite.coverage.values()
    return {
        **json.loads(json.dumps(suite._data.settings)),
        "domain": suite.domain,
        "kinds of input": suite._data.encoding,
        "models": [(it._data.layout.architecture, it._data.provenance.weights) for it in results],
        "functions": [name for name in suite.model_names if name not in suite.coverage],
        "criterion": [it.criteria for it in results],
    }
