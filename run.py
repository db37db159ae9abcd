"""Set dxnb up inside this clone and run it. Needs Python and nothing else.

python run.py lab [OPTION ...]        open the first notebook in JupyterLab
python run.py test [OPTION ...]       run the tests
python run.py exec PROGRAM [ARG ...]  run any program in the environment, such as python or ruff
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS, VENV = ROOT / ".tools", ROOT / ".venv"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
COMMANDS = {
    "lab": ["jupyter", "lab", "notebooks/01-coverage-in-five-minutes.ipynb", "--ServerApp.root_dir=."],
    "test": ["pytest"],
    "exec": [],
}


def step(*command: str | Path, advice: str) -> None:
    if subprocess.run([str(part) for part in command], check=False).returncode:
        sys.exit(f"Set-up stopped. {advice} Then run this command again.")


def recipe() -> str:
    """A digest of all that the installation depends on, the views' source included."""
    patterns = "pyproject.toml", "constraints.txt", "labextension/*.json", "labextension/s*/**/*.*"
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + bytes(ROOT)).hexdigest()


def set_up(*, for_development: bool) -> None:
    """Keep uv in .tools and dxnb in .venv. Once that is done, nothing here needs the network."""
    stamp = VENV / ("installed-for-development" if for_development else "installed")
    if stamp.exists() and stamp.read_text() == recipe() and (ROOT / "dxnb/notebook/static").exists():
        return
    uv, python = TOOLS / SCRIPTS / "uv", VENV / SCRIPTS / "python"
    if not shutil.which("uv", path=uv.parent):
        print("First run: setting up .tools and .venv. TensorFlow is a large download.", flush=True)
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
            VENV,
            advice="Install Python 3.11, 3.12 or 3.13.",
        )
    wanted = ["-e", ".", "-c", "constraints.txt", *(["--group", "dev"] if for_development else [])]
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
    for done in (stamp, VENV / "installed"):
        done.write_text(recipe())


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS or arguments == ["exec"]:
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    os.chdir(ROOT)
    set_up(for_development=arguments[0] != "lab")
    os.environ["VIRTUAL_ENV"] = str(VENV)
    os.environ["PATH"] = os.pathsep.join([str(VENV / SCRIPTS), os.environ.get("PATH", "")])
    name, *options = *COMMANDS[arguments[0]], *arguments[1:]
    program = shutil.which(name) or sys.exit(f"There is no program called {name!r} in {VENV} or on the PATH.")
    if os.name != "nt":
        os.execv(program, [program, *options])
    child = subprocess.Popen([program, *options])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the child's to answer.
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
