"""Time each notebook of the course in a kernel of its own, with its solutions. Pass 04, say, for only that one."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from benchmarks import timing
from dxnb.notebook import course

NOTEBOOKS = course.for_students()
SOLUTIONS = dict(re.findall(r"^## (\S+)\n\n```python\n(.*?)```", course.solutions().read_text("utf-8"), re.M | re.S))


def solved(path: Path) -> Any:
    """After each exercise as it is handed out comes a cell with its solution."""
    notebook, cells = nbformat.read(path, as_version=4), []
    for cell in notebook.cells:
        cells.append(cell)
        if "exercise" in cell.metadata.get("tags", ()):
            checking = cell.source.splitlines()[-1]
            source = SOLUTIONS[checking.split('"')[1]] + checking
            cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": ["solution"]}))
    notebook.cells = cells
    return notebook


def main(beginnings: tuple[str, ...]) -> None:
    print(f"{timing.machine()}\n\n| Notebook | Seconds |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for path in (path for path in NOTEBOOKS if path.name.startswith(beginnings or "")):
            client = NotebookClient(solved(path), resources={"metadata": {"path": folder}})
            print(f"| {path.stem} | {timing.seconds(client.execute):.0f} |", flush=True)


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
