"""The course's files."""

from pathlib import Path


def _folder() -> Path:
    """Inside the package, or beside it in a clone."""
    package = Path(__file__).parents[1]
    return package / "course" if (package / "course/checks.py").exists() else package.parent / "notebooks"


def for_students() -> list[Path]:
    """The index first."""
    return [*sorted(_folder().glob("[0-9][0-9]*.ipynb")), _folder() / "checks.py"]


def solutions() -> Path:
    return _folder() / "solutions.md"
