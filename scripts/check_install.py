"""Install dxnb outside the clone with no Node on the PATH, and see that its extension loads and a notebook runs.

    python run.py exec python -m scripts.check_install [wheel] [sdist] [git] [colab]

"git" installs the latest commit. "colab" has lesson 1 install it with pip, among Colab's packages, of which none may
change.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = ROOT / ".tools/bin/uv"
_NODE = {"node", "nodejs", "npm", "npx", "corepack", "yarn"}
_NOT_USED = "timm", "torch", "transformers"  # Of Colab's packages. They are gigabytes.
_FIRST_NOTEBOOK = """
import dxnb, nbclient, nbformat, sys
from dxnb.cli.command import main
from dxnb.notebook import course
from dxnb.notebook.widgets import guide, inspector, pad, stepper  # Each reads its bundle.
assert dxnb.__file__.startswith(sys.prefix) and course.solutions().is_relative_to(sys.prefix)
assert main(["course", "."]) == 0
notebook = nbclient.NotebookClient(nbformat.read(name := course.for_students()[1].name, 4)).execute()
print(f"{name} ran, with", str(notebook).count("dxnb-still dxnb-still-"), "pictures")
"""


def _run(*command: str | Path, folder: Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, cwd=folder, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return re.sub(r"\x1b\[\d+m", "", done.stdout)


def _path_without_node(folder: Path) -> Path:
    """One folder with a link to every other program that the system's PATH holds."""
    folder.mkdir()
    for place in filter(Path.is_dir, map(Path, os.defpath.split(os.pathsep))):
        for program in place.iterdir():
            if program.name not in _NODE and not os.path.lexists(folder / program.name):
                (folder / program.name).symlink_to(program)
    return folder


def _in_new_environment(folder: Path, path: Path, *options: str) -> Callable[..., str]:
    """A function that runs a command there."""
    folder.mkdir()
    programs = folder / "venv/bin"
    environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{path}", "VIRTUAL_ENV": str(programs.parent)}
    environment |= {name: str(folder / "home") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}

    def run(*command: str | Path) -> str:
        return _run(*command, folder=folder, environment=environment)

    run(UV, "venv", "--python", sys.executable, *options, "venv")
    if shutil.which("node", path=environment["PATH"]):
        sys.exit("Node was on the PATH.")
    return run


def check(source: str, folder: Path, path: Path) -> None:
    run, programs = _in_new_environment(folder, path), folder / "venv/bin"
    run(UV, "pip", "install", source, "-c", ROOT / "constraints.txt")
    if (programs / "node").exists():
        sys.exit("The installation brought Node with it.")
    for listing, wanted in (("labextension list", r"dxnb v\S+ enabled OK"), ("server extension list", r"dxnb\S+ +OK")):
        if not (found := re.search(wanted, listed := run(programs / "jupyter", *listing.split()))):
            sys.exit(f"jupyter {listing} does not show dxnb as OK:\n{listed}")
        print(f"{folder.name}: {found[0]}")
    print(f"{folder.name}: {run(programs / 'python', '-c', _FIRST_NOTEBOOK).splitlines()[-1]}")


def check_colab(source: str, folder: Path, path: Path) -> None:
    """pip is given no constraints, as a student gives none."""
    run, python = _in_new_environment(folder, path, "--seed"), folder / "venv/bin/python"
    pins = re.findall(r"^\S+==\S+", (ROOT / "colab-constraints.txt").read_text(), re.MULTILINE)
    pins = [pin for pin in pins if not pin.startswith(_NOT_USED)]
    run(UV, "pip", "install", *pins, "-c", ROOT / "colab-lock.txt")
    before = set(run(python, "-m", "pip", "list", "--format=freeze").splitlines())
    run(sys.executable, "-m", "dxnb", "course", ".", "--source", source)
    run(python, "-m", "nbconvert", "--execute", "--inplace", lesson := next(folder.glob("01-*.ipynb")))
    after = set(run(python, "-m", "pip", "list", "--format=freeze").splitlines())
    if before - after:
        sys.exit(f"The installation replaced {', '.join(sorted(before - after))}.")
    print(f"colab: none of {len(before)} packages changed; added {', '.join(sorted(after - before))}")
    print(f"colab: {lesson.name} ran, with {lesson.read_text('utf-8').count('dxnb-still dxnb-still-')} pictures")


def main(kinds: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        path = _path_without_node(scratch / "path")
        for kind in kinds or ["wheel", "sdist", "git", "colab"]:
            source = f"git+{ROOT.as_uri()}"
            if kind in ("wheel", "sdist"):
                _run(UV, "build", f"--{kind}", "--out-dir", scratch / f"built-{kind}", folder=ROOT)
                source = str(next((scratch / f"built-{kind}").glob("dxnb-*")))
            (check_colab if kind == "colab" else check)(source, scratch / kind, path)


if __name__ == "__main__":
    main(sys.argv[1:])
