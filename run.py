"""Set dxnb up inside this clone and run it. Needs Python and nothing else.

python run.py lab [OPTION ...]        open the first notebook in JupyterLab
python run.py test [OPTION ...]       run the tests
python run.py exec PROGRAM [ARG ...]  run any program in the environment, such as python or ruff
python run.py --torch COMMAND ...     any of these, once PyTorch and timm are installed too (3 GB on Linux)
python run.py --colab COMMAND ...     any of these in a second environment, which has Colab's versions
"""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
COMMANDS = {
    "lab": ["jupyter", "lab", "notebooks/01-coverage-in-five-minutes.ipynb", "--ServerApp.root_dir=."],
    "test": ["pytest"],
    "exec": [],
}


class Environment(NamedTuple):
    folder: Path
    constraints: str
    groups: tuple[str, ...]  # Those of pyproject.toml that development needs.


NEWEST = Environment(ROOT / ".venv", "constraints.txt", ("dev",))
COLAB = Environment(ROOT / ".venv-colab", "colab-lock.txt", ("dev", "colab"))


def step(*command: str | Path, advice: str) -> None:
    if subprocess.run([str(part) for part in command], check=False).returncode:
        sys.exit(f"Set-up stopped. {advice} Then run this command again.")


def recipe(environment: Environment) -> str:
    """A digest of all that the installation depends on, the views' source included."""
    patterns = "pyproject.toml", environment.constraints, "labextension/*.json", "labextension/s*/**/*.*"
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + bytes(ROOT)).hexdigest()


def set_up(environment: Environment, groups: tuple[str, ...]) -> None:
    """Keep uv in .tools and dxnb in its environment. Once that is done, nothing here needs the network."""
    venv = environment.folder
    stamps, digest = [venv / "installed", *(venv / f"installed-{group}" for group in groups)], recipe(environment)
    is_current = all(stamp.exists() and stamp.read_text() == digest for stamp in stamps)
    if is_current and (ROOT / "dxnb/notebook/static").exists():
        return
    uv, python = TOOLS / SCRIPTS / "uv", venv / SCRIPTS / "python"
    if not shutil.which("uv", path=uv.parent):
        print(f"First run: setting up .tools and {venv.name}. TensorFlow is a large download.", flush=True)
        step(sys.executable, "-m", "venv", TOOLS, advice="On Debian and Ubuntu, install python3-venv.")
        step(
            TOOLS / SCRIPTS / "python",
            "-m",
            "pip",
            "install",
            "-q",
            "uv~=0.13.0",
            advice="Check the network.",
        )
    if not shutil.which("python", path=python.parent):
        # TensorFlow has wheels for these. uv fetches one if the machine has none.
        step(
            uv,
            "venv",
            "--clear",
            "--python",
            ">=3.11,<3.14",
            venv,
            advice="Install Python 3.11, 3.12 or 3.13.",
        )
    wanted = ["-e", ".", "-c", environment.constraints, *(f"--group={group}" for group in groups)]
    step(
        uv,
        "pip",
        "install",
        "--compile-bytecode",  # Where Python may not keep its own, every import of TensorFlow would take twice as long.
        "--python",
        python,
        *wanted,
        advice="The cause is above: often the network, or a full disk.",
    )
    for stamp in stamps:
        stamp.write_text(recipe(environment))


def main(arguments: list[str]) -> int:
    flags = list(itertools.takewhile(("--colab", "--torch").__contains__, arguments))
    environment = COLAB if "--colab" in flags else NEWEST
    venv, arguments = environment.folder, arguments[len(flags) :]
    if not arguments or arguments[0] not in COMMANDS or arguments == ["exec"]:
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    os.chdir(ROOT)
    groups = () if arguments[0] == "lab" else environment.groups
    set_up(environment, (*groups, "torch") if "--torch" in flags else groups)
    os.environ["VIRTUAL_ENV"] = str(venv)
    os.environ["PATH"] = os.pathsep.join([str(venv / SCRIPTS), os.environ.get("PATH", "")])
    name, *options = *COMMANDS[arguments[0]], *arguments[1:]
    program = shutil.which(name) or sys.exit(f"There is no program called {name!r} in {venv} or on the PATH.")
    if os.name != "nt":
        os.execv(program, [program, *options])
    child = subprocess.Popen([program, *options])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the child's to answer.
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
