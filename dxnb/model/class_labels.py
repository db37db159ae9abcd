"""Labels that name their classes, as scikit-learn's may: by words, or by numbers that do not start at 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dxnb.core import checks, nests
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error
from dxnb.core.text import some
from dxnb.data.batches import as_array
from dxnb.model import tasks
from dxnb.model.runner import ModelRunner


class ClassLabels:
    """Turns such labels into the positions of the models' outputs."""

    def __init__(self, runners: Sequence[ModelRunner], class_names: list[str] | None, y: Any) -> None:
        known = {runner.model.classes for runner in runners if runner.is_function} - {None}
        if len(known) > 1:
            listed = " and ".join(checks.brief(list(classes)) for classes in known)
            raise Error(f"The models were fitted on different classes: {listed}. Pass models of the same classes.")
        self._classes: tuple[Any, ...] = next(iter(known), ())
        self._names, self.notes = class_names, []
        if not self._classes and _are_words(y):
            self._classes = tuple(class_names or sorted(set(map(str, as_array(y)))))
            if not class_names:
                self.notes.append(
                    f"The outputs were taken to be in the labels' sorted order: {some(self._classes)}. "
                    f"If they are not, pass {option('class_names')}."
                )

    def names_for(self, task: tasks.Task) -> list[str] | None:
        task.check_names(self._names)
        if self._classes and len(self._classes) != task.width:
            raise Error(
                f"{argument('y')} names {len(self._classes):,} classes, and there are {task.width:,} outputs. Pass "
                f"{option('class_names')}, with a name for each output."
            )
        return self._names or list(map(str, self._classes)) or None

    def numbered(self, y: Any) -> Any:
        if y is None or not self._classes or np.ndim(y) != 1:
            return y
        places = {name: at for at, name in enumerate(self._classes)}
        labels = as_array(y).tolist()
        if not (unknown := [label for label in labels if label not in places]):
            return np.array([places[label] for label in labels])
        if _are_words(self._classes) and not _are_words(y):
            return y  # They are positions already.
        raise Error(
            f"{argument('y')} holds {checks.brief(unknown[0])}, which is none of the classes. "
            f"{checks.suggest(str(unknown[0]), map(str, self._classes))}"
        )


def _are_words(y: Any) -> bool:
    if y is None or isinstance(y, str) or not hasattr(y, "__len__") or isinstance(y, dict) or not len(y):
        return False
    return isinstance(nests.flatten(next(iter(y)))[0], str) and np.ndim(y) == 1
