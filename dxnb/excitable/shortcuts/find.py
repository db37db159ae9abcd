"""`dxnb.find_shortcuts`: is the model cheating?"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dxnb.core import progress
from dxnb.core.arguments import argument, naming, option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, Interrupted
from dxnb.core.text import plural, some
from dxnb.core.types import Array, Model
from dxnb.excitable.shortcuts import columns, marks, patches, proof
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.excitable.shortcuts.shortcut import Shortcut
from dxnb.excitable.shortcuts.transplant import Candidate, Transplanter
from dxnb.generate.setup import SearchSetup
from dxnb.model import tasks
from dxnb.model.class_labels import ClassLabels
from dxnb.model.group import make_group

_ONLY_MARKS = "Only parts that recur value for value were looked for, since {}."


class CannotTransplant(Error):
    """The arguments are sound, but no part of such inputs can be tested."""


def find_shortcuts(
    model: Model,
    x_train: Any,
    y_train: Any = None,
    *,
    domain: Domain | None = None,
    preprocess: Any = None,
    task: str | None = None,
    output: str | int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int | None = None,
    max_batches: int | None = None,
    seed: int = 0,
) -> Shortcuts:
    """Find small parts of the training inputs that decide a class by themselves, and prove it by transplanting them.

    Args:
        model: A classifier. It is left as it was.
        x_train: The images, audio clips or table that it was trained on, in raw units.
        y_train: Their labels. A dataset may hold its own.
        seed: For the sample of the training set that is searched, and the inputs that parts are pasted into.

    The other arguments are those of `dxnb.explore`.

    Raises:
        dxnb.Error: If an argument cannot be used.
        dxnb.Interrupted: On an interrupt, with the shortcuts so far in `.partial`.
    """
    search = None
    try:
        with naming(x="x_train", y="y_train"), progress.bar("Looking for shortcuts", None, "passes") as bar:
            setup = SearchSetup(
                model,
                x_train,
                y_train,
                domain=domain,
                preprocess=preprocess,
                output=output,
                batch_size=batch_size,
                max_batches=max_batches,
                seed=seed,
                class_names=class_names,
                constraint="conditions",  # It admits functions, and tables with words in them.
            )
            search = _Search(setup, task, bar)
            search.run()
    except KeyboardInterrupt:
        partial = search.result(complete=False) if search else None
        raise Interrupted(partial, plural(len(partial.shortcuts) if partial else 0, "shortcut")) from None
    return search.result(complete=True)


class _Search:
    """Its result can be read at any moment."""

    def __init__(self, setup: SearchSetup, task: str | None, bar: progress.Bar) -> None:
        setup.check_one_model()
        _check_inputs(setup)
        self._group = make_group(setup.runners, setup.sample, task, None, needs_gradient=False, needs_tolerance=False)
        if type(self._group.task) is not tasks.Classify:
            raise Error(
                f"A shortcut decides a class, and the task of model {self._group.names[0]!r} is "
                f"{self._group.task.name!r}. Pass a classifier, with {option('task', repr('classify'))} if it gives "
                "logits, or see where this model looks with dxnb.explain."
            )
        classes = ClassLabels(setup.runners, setup.class_names, setup.seeds.y)
        self._setup, self._class_names = setup, classes.names_for(self._group.task)
        self._labels = self._group.labels(classes.numbered(setup.seeds.y), setup.seeds.count, "y_train")
        self._notes = [*setup.notes, *self._group.notes, *classes.notes]
        self._transplanter = Transplanter(setup, self._group, self._labels, bar.update)
        self._check_hosts()
        self._found: list[Shortcut] = []
        self._n_tried = 0

    def run(self) -> None:
        for candidate in self._candidates():
            if not any(it.label == candidate.label and it.box.overlaps(candidate.box) for it in self._found):
                self._n_tried += 1
                if shortcut := proof.proven(self._transplanter, candidate, self._setup.seeds, self._labels):
                    self._found.append(shortcut)

    def result(self, *, complete: bool) -> Shortcuts:
        settings = {
            "model": self._group.names[0],
            "n_train": self._setup.seeds.count,
            "n_sampled": len(self._transplanter.x),
            "n_tried": self._n_tried,
            "seed": self._setup.seed,
        }
        return Shortcuts(
            sorted(self._found, key=lambda it: it.control_rate - it.flip_rate),
            self._setup.domain,
            self._setup.space,
            class_names=self._class_names,
            settings=settings,
            notes=self._notes,
            complete=complete,
        )

    def _candidates(self) -> Iterator[Candidate]:
        transplanter, space = self._transplanter, self._setup.space
        if space.is_table:
            return columns.candidates(transplanter)
        if space.is_sound or self._group.without_gradient:
            cause = "any piece of a clip may hold a voice or a word" if space.is_sound else "the model has no gradient"
            self._notes.append(_ONLY_MARKS.format(cause))
            return marks.candidates(transplanter)
        return itertools.chain(marks.candidates(transplanter), patches.candidates(transplanter))

    def _check_hosts(self) -> None:
        """A class without enough hosts cannot be tested, and must not pass for sound."""
        present: Array = np.unique(self._transplanter.labels)
        counts = [len(self._transplanter.hosts(label, proof.LEAST_HOSTS, for_proof=True)) for label in present.tolist()]
        untested = present[np.less(counts, proof.LEAST_HOSTS)].tolist()
        if len(untested) == len(present):
            raise CannotTransplant(
                f"{argument('x')} has {plural(self._setup.seeds.count, 'input')} of {len(present):,} "
                f"class{'es' if len(present) > 1 else ''}, too few to paste a part into. Pass at least "
                f"{2 * proof.LEAST_HOSTS} of other classes than the suspected one, which the model has learnt."
            )
        if untested:
            names = [self._class_names[label] if self._class_names else str(label) for label in untested]
            self._notes.append(f"Class {some(names)} was not tested: too few inputs are taken for another class.")


def _check_inputs(setup: SearchSetup) -> None:
    space = setup.space
    if not (space.is_table or space.is_sound or space.image_size):
        held = "text" if space.is_text else "several arrays" if space.encoding else f"inputs of shape {space.shape}"
        raise CannotTransplant(
            f"{argument('x')} holds {held}. Pass images, audio clips or a table, or see where the model looks with "
            "dxnb.explain."
        )
    if setup.seeds.y is None:
        raise Error(f"{option('y', None)}, and the inputs come with no labels. Pass one for each.")
