"""The result of a search: plain NumPy data that holds no model."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dxnb.core import checks, display, nests
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.core.types import Array, frozen
from dxnb.coverage.result import Coverage
from dxnb.data.encoding import Encoding
from dxnb.generate import export, suite_data, suite_parts, summary
from dxnb.generate.replay import replay
from dxnb.generate.state import FOUND, OUTCOMES, UNFINISHED
from dxnb.generate.suite_data import Cause, Findings, Origin, SuiteData
from dxnb.store import archive
from dxnb.store.result import WithSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

# The arrays' names in a file, in the order of `Findings`.
_ARRAYS = ("inputs", "seeds", "seed_index", "steps", "predictions", "labels", "odd_one_out")


class Suite(WithSettings):
    """What a search found. `explore`, `attack`, `reach` and `sense` make one, and `dxnb.load` opens one.

    `suite[:10]` and `suite[flags]` are some of its findings, and `suite + other` those of both. Their `outcomes` and
    `coverage` stay those of the whole searches, and `seed_index` counts among the seeds of a finding's own search.

    Attributes:
        inputs: The findings, in raw units and on the domain's grid, in the order of their seeds. Sentences and a
            table with strings are arrays of objects, and several inputs a dict or list of arrays, as `x` was.
        seeds, seed_index: The seed that each came from, and its place among all the seeds.
        steps: How many steps each took.
        predictions: (findings, models): classes, or values for regression.
        labels: What each should be: the seed's label, else the models' vote on the seed.
        odd_one_out: For each, the name of the model that is farthest from the others.
        causes: Under `Conditions`, what happened to each seed, such as `{"rotate": -9.0}`. Otherwise None.
        confidence: For each, the highest probability that a model gives to a wrong answer, or for regression the
            largest error in tolerances. None from `reach`, and in a file that was saved without it.
        outcomes: For every seed: "found", "already_fails", "exhausted" or "no_gradient".
            In a suite that is not `complete`, also "unfinished".
        coverage: For each model's name, the Coverage of the findings. A model that is a function has none.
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
        causes: Sequence[Cause | None] | None = None,
        confidence: Array | None = None,
        model_names: Sequence[str] | None = None,
        origins: tuple[Origin, ...] = (),
        encoding: Encoding | None = None,
        already_failing: Array | None = None,
    ) -> None:
        found = Findings(*map(frozen, findings))
        self.model_names = tuple(coverage if model_names is None else model_names)
        names = self.model_names, class_names, feature_names
        self._data = SuiteData(found, outcomes, domain, settings, *names, origins, encoding, already_failing)
        self._settings = settings
        self.inputs, self.seeds = (_as_given(rows, encoding) for rows in found[:2])
        self.seed_index, self.steps, self.predictions, self.labels = found[2:-1]
        self.causes = suite_data.tidied(causes)
        self.confidence = None if confidence is None else frozen(confidence)
        self.odd_one_out = frozen(np.array(self.model_names)[found.odd_one_out])
        self.outcomes = frozen(np.array(OUTCOMES)[outcomes])
        self.complete = UNFINISHED not in outcomes
        self.domain = domain
        self.coverage = dict(coverage)
        self.fitness = None if fitness is None else frozen(fitness)
        self.notes = list(notes)

    def __len__(self) -> int:
        return len(self.seed_index)

    def __getitem__(self, rows: Any) -> "Suite":
        return suite_parts.taken(self, suite_parts.places(rows, len(self)))

    def __iter__(self) -> Iterator["Suite"]:
        return (self[at] for at in range(len(self)))

    def __add__(self, other: "Suite") -> "Suite":
        if not isinstance(other, Suite):
            raise Error(f"A Suite joins only another, not {checks.brief(other)}. Pass what dxnb.explore returned.")
        return suite_parts.joined(self, other)

    def sorted(self) -> "Suite":
        """The same findings, with those first on which a model is most confidently wrong."""
        if self.confidence is None:
            raise Error(
                "This suite has no confidence to sort by: it comes from dxnb.reach, or from a file that was saved "
                "without it. Search again, or choose an order: suite[suite.distance().argsort()], say."
            )
        return self[np.argsort(-self.confidence, kind="stable")]

    def distance(self, norm: float | str = 2) -> Array:
        """Each finding's distance from its seed, in raw units: `norm` is 2, 1, "inf", or 0 to count changed values.

        Another category, or a blanked cell, is 1 away. For text, every norm counts the edits.
        """
        if not isinstance(norm, int | float | str) or norm not in (0, 1, 2, "inf", math.inf):
            raise Error(f"norm={checks.brief(norm)} is unknown. Pass 2, 1, 0 or 'inf'.")
        found, space = self._data.findings, self._data.space
        if space.is_text:
            return np.array([sum(map(len, (cause or {}).values())) for cause in self.causes or ()], np.float64)
        change = space.change(found.seeds, found.inputs).reshape(len(self), math.prod(space.shape))
        return np.asarray(np.linalg.norm(change.astype(np.float64), float(norm), axis=1))

    def to_frame(self) -> "DataFrame":
        """A table's findings with the columns and dtypes of its seeds, or sentences in one column.

        Its rows are numbered from 0, and `x.iloc[suite.seed_index]` are their seeds.
        """
        return export.frame_of(self._data)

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

        Images become PNG files, and audio WAV files at `sample_rate`, by default the domain's. A table or text
        becomes one CSV file, with a Parquet file beside it if it has strings, and several inputs one `.npz` file.
        What those could not hold exactly, such as an image whose domain has no levels, becomes `.npy` files.
        """
        return export.export(self, checks.path("folder", folder), checks.optional_count("sample_rate", sample_rate))

    def plot(self, *, most: int = 10) -> "Figure":
        """A matplotlib figure of the first findings: each seed, the finding and their difference."""
        return display.figure(self._kind, self, checks.count("most", most))

    def __repr__(self) -> str:
        return summary.suite_text(self)

    def _with(self, data: SuiteData, **others: Any) -> "Suite":
        kept: dict[str, Any] = {"coverage": self.coverage, "notes": self.notes, "fitness": self.fitness}
        return Suite(
            data.findings,
            data.outcomes,
            domain=data.domain,
            settings=data.settings,
            class_names=data.class_names,
            feature_names=data.feature_names,
            model_names=data.model_names,
            origins=data.origins,
            encoding=data.encoding,
            already_failing=data.already_failing,
            **kept | others,
        )

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(zip(_ARRAYS, self._data.findings, strict=True))
        if self.fitness is not None:
            arrays["fitness"] = self.fitness
        if self.confidence is not None:
            arrays["confidence"] = self.confidence
        if self.causes is not None:
            arrays["causes"] = suite_data.causes_as_bytes(self.causes)
        if self._data.already_failing is not None:
            arrays["already_failing"] = self._data.already_failing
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
        if self._data.encoding:
            header["encoding"] = self._data.encoding.to_json()
        if self._data.origins:
            header["origins"] = [{"fingerprint": it.fingerprint, "n_seeds": it.n_seeds} for it in self._data.origins]
        for index, name in enumerate(self.model_names):
            inner_header, inner = self.coverage[name]._stored() if name in self.coverage else (None, {})
            header["models"].append({"name": name, "coverage": inner_header})
            arrays |= archive.inside(f"coverage/{index}", inner)
        return header, {**arrays, "outcomes": self._data.outcomes}

    @classmethod
    def _restore(cls, saved: archive.Archive, header: dict[str, Any]) -> Self:
        found = Findings(*(saved.as_described(name, header["arrays"][name]) for name in _ARRAYS))
        outcomes = saved.array("outcomes", np.uint8, (header["n_seeds"],))
        origins = tuple(Origin(str(it["fingerprint"]), int(it["n_seeds"])) for it in header.get("origins", ()))
        count = len(found.inputs) if origins else np.count_nonzero(outcomes == FOUND)
        if {len(part) for part in found} != {count} or (origins and sum(it.n_seeds for it in origins) != len(outcomes)):
            raise ValueError("its findings do not match its outcomes")
        described, causes = header["arrays"], None
        if "causes" in described:
            causes = json.loads(saved.as_described("causes", described["causes"]).tobytes())
            if len(causes) != count:
                raise ValueError("its causes do not match its findings")
        failing = None
        if "already_failing" in described:
            failing = saved.as_described("already_failing", described["already_failing"])
            if failing.shape[1:] != found.inputs.shape[1:]:
                raise ValueError("its failing seeds do not match its findings")
        fitness_shape = len(outcomes), header["settings"]["steps"] + 1
        restored = cls(
            found,
            outcomes,
            domain=Domain(**header["domain"]),
            coverage={
                str(model["name"]): Coverage._restore(saved.within(f"coverage/{index}"), model["coverage"])
                for index, model in enumerate(header["models"])
                if model["coverage"] is not None
            },
            settings=header["settings"],
            notes=[str(note) for note in header["notes"]],
            class_names=archive.names_for(header["class_names"], found.predictions, found.labels),
            feature_names=archive.names_for(header["feature_names"]),
            fitness=saved.array("fitness", np.float32, fitness_shape) if "fitness" in described else None,
            causes=causes,
            confidence=saved.array("confidence", np.float32, (int(count),)) if "confidence" in described else None,
            model_names=[str(model["name"]) for model in header["models"]],
            origins=origins,
            encoding=Encoding.from_json(header["encoding"], found.inputs.shape[1:]) if "encoding" in header else None,
            already_failing=failing,
        )
        if found.predictions.shape[1] != len(restored.model_names):
            raise ValueError("its predictions do not match its models")
        repr(restored), restored._data.space  # They read the settings and the names, so that damage to them shows now.
        return restored


def _as_given(rows: Array, encoding: Encoding | None) -> Any:
    return rows if encoding is None else nests.map_structure(frozen, encoding.arrays(rows))
