"""Check that models and functions suit the suite that they are used with."""

from typing import Any

from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.generate.suite_data import SuiteData
from dxnb.model.tasks import Task


def check_preprocess(suite: SuiteData, names: list[str], preprocess: Any) -> None:
    had = dict(zip(suite.model_names, suite.settings["preprocessed"], strict=True))
    if preprocess is None and any(had.get(name, any(had.values())) for name in names):
        raise Error(
            f"{option('preprocess', None)}, but the search had one, and functions are never saved. Pass it again, "
            "or [None, …] for models that take raw inputs."
        )


def check_width(suite: SuiteData, task: Task, name: str) -> None:
    if task.width != (width := suite.settings["task"]["width"]):
        raise Error(
            f"{name} gives {task.width} outputs, and the models that were searched gave {width}. "
            "Pass models of the same task."
        )
