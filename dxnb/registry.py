"""Open a saved result of any kind."""

import os
from contextlib import AbstractContextManager
from typing import TypeAlias, get_args

from dxnb.audit.result import Scan
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.result import Coverage
from dxnb.coverage.surprise.result import Surprise
from dxnb.evaluate.comparison import Comparison
from dxnb.evaluate.robustness_result import Robustness
from dxnb.evaluate.stress_result import Stress
from dxnb.excitable.explanation.result import Explanation
from dxnb.excitable.result import Excitation
from dxnb.excitable.shortcuts.result import Shortcuts
from dxnb.generate.gains import Gains
from dxnb.generate.suite import Suite
from dxnb.repair.pollution_result import Pollution
from dxnb.repair.retrain_result import Retraining
from dxnb.store import archive

Result: TypeAlias = (
    Coverage
    | Profile
    | Suite
    | Gains
    | Excitation
    | Retraining
    | Pollution
    | Robustness
    | Explanation
    | Shortcuts
    | Comparison
    | Stress
    | Surprise
    | Gaps
    | Scan
)
_KINDS: dict[str, type[Result]] = {cls._kind: cls for cls in get_args(Result)}


def load(path: str | os.PathLike[str]) -> Result:
    """Open a file that a result's `save` wrote. It needs no TensorFlow and runs no code from the file."""
    return restored(archive.reading(path), option("path", repr(str(path))))


def restored(reading: AbstractContextManager[archive.Archive], named: str) -> Result:
    with reading as saved:
        kind = saved.header["kind"]
        if kind in _KINDS:
            return _KINDS[kind]._restore(saved, saved.header)
    raise Error(f"{named} holds a {kind!r} result, which this dxnb does not know. Upgrade dxnb.")
