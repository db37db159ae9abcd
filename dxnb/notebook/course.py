"""The course's files."""

import json
import re
from pathlib import Path

from dxnb.core import checks
from dxnb.core.errors import Error

_UNSET_SOURCE = 'SOURCE = ""\n'  # A line of each lesson's first code cell.


def _folder() -> Path:
    """Inside the package, or beside it in a clone."""
    package = Path(__file__).parents[1]
    return package / "course" if (package / "course/solutions.md").exists() else package.parent / "notebooks"


def for_students() -> list[Path]:
    """The index first."""
    return sorted(_folder().glob("[0-9][0-9]*.ipynb"))


def solutions() -> Path:
    return _folder() / "solutions.md"


def checked_source(source: str) -> str:
    """A git URL or a wheel. pip would look any other word up on PyPI, where dxnb is not published."""
    if re.fullmatch(r"git\+\w+://\S+|[^-].*\.whl([?#]\S*)?", source):
        return source
    raise Error(
        f"--source {checks.brief(source)} is neither a git URL nor a wheel. "
        "Pass a URL that begins with git+, such as git+https://HOST/PATH, or the URL or path of a .whl file."
    )


def with_source(lesson: Path, source: str) -> bytes:
    """The lesson's file, set to install dxnb from `source` where it is missing."""
    notebook = json.loads(lesson.read_bytes())
    lines = next(cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
    lines[lines.index(_UNSET_SOURCE)] = f"SOURCE = {source!r}\n"
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
