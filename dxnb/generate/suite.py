"""The result of a search: plain NumPy data that holds no model."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import checks, display
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, frozen
from dxnb.coverage.result import Coverage
from dxnb.generate import export, summary
from dxnb.generate.replay import replay
from dxnb.generate.state import FOUND, OUTCOMES, UNFINISHED
from dxnb.generate.suite_data import Findings, SuiteData
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The arrays' names in a file, in the order of `Findings`.
_ARRAYS = ("inputs", "seeds", "seed_index", "steps", "predictions", "labels", "odd_one_out")


class Suite(WithSettings):
    """What a search found. `explore`, `attack`, `reach` and `sense` make one, and `dxnb.load` opens one.

    Attributes:
        inputs: The findings, in raw units and on the domain's grid, in the order of their seeds.
        seeds, seed_index: The seed that each came from, and its place among all the seeds.
        steps: How many steps each took.
        predictions: (findings, models): classes, or values for regression.
        labels: What each should be: the seed's label, else the models' vote on the seed.
        odd_one_out: For each, the name of the model that is farthest from the others.
        outcomes: For every seed: "found", "already_fails", "exhausted" or "no_gradient".
            In a suite that is not `complete`, also "unfinished".
        coverage: For each model's name, the Coverage of the findings.
        fitness: For `sense`, (seeds, steps + 1): the share of the neurons that were excitable after each step, and
            NaN once a seed has ended. Otherwise None.
        notes: Whatever a reader should know: what was inferred, and what to try if little was found.
    """

    _kind = "suite"

    def __init__(
        self,
        findings: Findings,
        outcomes: Array,
        *,
        domain: Domain,
        coverage: Mapping[str, Coverage],
        settings: dict[str, Any],
        notes: Sequence[str],
        class_names: list[str] | None,
        feature_names: list[str] | None,
        fitness: Array | None = None,
    ) -> None:
        found = Findings(*map(frozen, findings))
        self._data = SuiteData(found, outcomes, domain, settings, tuple(coverage), class_names, feature_names)
        self._settings = settings
        self.inputs, self.seeds, self.seed_index, self.steps, self.predictions, self.labels = found[:-1]
        self.model_names = tuple(coverage)
        self.odd_one_out = frozen(np.array(self.model_names)[found.odd_one_out])
        self.outcomes = frozen(np.array(OUTCOMES)[outcomes])
        self.complete = UNFINISHED not in outcomes
        self.domain = domain
        self.coverage = dict(coverage)
        self.fitness = None if fitness is None else frozen(fitness)
        self.notes = list(notes)

    def __len__(self) -> int:
        return len(self.inputs)

    def distance(self, norm: float | str = 2) -> Array:
        """Each finding's distance from its seed, in raw units: `norm` is 2, 1, "inf", or 0 to count changed values."""
        if not isinstance(norm, int | float | str) or norm not in (0, 1, 2, "inf", math.inf):
            raise Error(f"norm={checks.brief(norm)} is unknown. Pass 2, 1, 0 or 'inf'.")
        change = np.nan_to_num(self.inputs - self.seeds).reshape(len(self), math.prod(self.inputs.shape[1:]))
        return np.asarray(np.linalg.norm(change.astype(np.float64), float(norm), axis=1))

    def replay(
        self, models: Any, *, preprocess: Any = None, oracle: Any = None, batch_size: int | None = None
    ) -> Array:
        """A bool for each finding: does it still fail on these models?

        They may be other models of the same task, retrained ones say. A single one fails where it departs from
        `labels`. Functions are never saved, so pass `preprocess` and `oracle` again if the search had them.
        """
        return replay(self._data, models, preprocess, oracle, batch_size)

    def export(self, folder: str | os.PathLike[str], *, sample_rate: int | None = None) -> Path:
        """Write the findings, and an `index.csv` that describes them, into a new or empty folder.

        Images become PNG files, a table one CSV file, and audio WAV files at `sample_rate`, by default the domain's.
        What those could not hold exactly, such as an image whose domain has no levels, becomes `.npy` files.
        """
        return export.export(self, checks.path("folder", folder), checks.optional_count("sample_rate", sample_rate))

    def plot(self, *, most: int = 10) -> "Figure":
        """A matplotlib figure of the first findings: each seed, the finding and their difference."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        return summary.suite_text(self)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(zip(_ARRAYS, self._data.findings, strict=True))
        if self.fitness is not None:
            arrays["fitness"] = self.fitness
        header: dict[str, Any] = {
            "arrays": archive.described(arrays),
            "n_seeds": len(self._data.outcomes),
            "domain": self.domain._to_json(),
            "settings": self._settings,
            "notes": self.notes,
            "class_names": self._data.class_names,
            "feature_names": self._data.feature_names,
            "models": [],
        }
        for index, name in enumerate(self.model_names):
            inner_header, inner = self.coverage[name]._stored()
            header["models"].append({"name": name, "coverage": inner_header})
            arrays |= archive.inside(f"coverage/{index}", inner)
        return header, {**arrays, "outcomes": self._data.outcomes}

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        found = Findings(*(saved.as_described(name, header["arrays"][name]) for name in _ARRAYS))
        outcomes = saved.array("outcomes", np.uint8, (header["n_seeds"],))
        if {len(part) for part in found} != {np.count_nonzero(outcomes == FOUND)}:
            raise ValueError("its findings do not match its outcomes")
        fitness_shape = len(outcomes), header["settings"]["steps"] + 1
        restored = cls(
            found,
            outcomes,
            domain=Domain(**header["domain"]),
            coverage={
                str(model["name"]): Coverage._restore(saved.within(f"coverage/{index}"), model["coverage"])
                for index, model in enumerate(header["models"])
            },
            settings=header["settings"],
            notes=[str(note) for note in header["notes"]],
            class_names=archive.names_for(header["class_names"], found.predictions, found.labels),
            feature_names=archive.names_for(header["feature_names"]),
            fitness=saved.array("fitness", np.float32, fitness_shape) if "fitness" in header["arrays"] else None,
        )
        if found.predictions.shape[1] != len(restored.model_names):
            raise ValueError("its predictions do not match its models")
        repr(restored), restored._data.space  # They read the settings and the names, so that damage to them shows now.
        return restored
