"""A lesson's first code cell, in a Python that lacks dxnb. A stand-in of that name keeps the installation short."""

import os
import subprocess
import sys
import zipfile

import nbformat
import pytest

from dxnb.cli.command import main
from dxnb.notebook import course

WHEEL = "dxnb-0-py3-none-any.whl"
STAND_IN = {
    "dxnb/__init__.py": "print('the stand-in')",
    "dxnb-0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dxnb\nVersion: 0\n",
    "dxnb-0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "dxnb-0.dist-info/RECORD": "",
}
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = f"""import shutil
def build_wheel(folder, *_, **__):
    shutil.copy({WHEEL!r}, folder)
    return {WHEEL!r}
"""


def first_cell(path):
    return next(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")


def handed_out(folder, *options):
    assert main(["course", str(folder), *options]) == 0
    (cell,) = {first_cell(folder / lesson.name) for lesson in course.for_students()}
    return cell


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin/python"


@pytest.fixture
def run(bare_python, tmp_path):
    """Runs a cell and then imports dxnb, with no index for pip to ask."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"PIP_NO_INDEX": "1", "PIP_TARGET": str(tmp_path / "site"), "PYTHONPATH": str(tmp_path / "site")}
    (tmp_path / "site").mkdir()
    (tmp_path / "dxnb").mkdir()  # As a clone leaves it, which Python would import as an empty package.
    return lambda cell: subprocess.run(
        [bare_python, "-c", f"{cell}\nimport dxnb"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )


def write_wheel(folder):
    folder.mkdir()
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        for name, text in STAND_IN.items():
            wheel.writestr(name, text)
    return folder / WHEEL


def test_a_lesson_installs_from_a_git_url_once(run, tmp_path):
    repository = write_wheel(tmp_path / "repository").parent
    (repository / "pyproject.toml").write_text(PYPROJECT)
    (repository / "backend.py").write_text(BACKEND)
    for line in ("init", "add .", "-c user.name=test -c user.email= commit -m test"):
        subprocess.run(["git", *line.split()], cwd=repository, check=True, capture_output=True)
    cell = handed_out(tmp_path / "course", "--source", f"git+{repository.as_uri()}")
    first, second = run(cell), run(cell)
    assert first.stdout.startswith("Installing dxnb")
    assert first.stdout.endswith("the stand-in\n"), first.stderr
    assert second.stdout == "the stand-in\n"


def test_a_lesson_installs_from_a_wheel_at_any_path_and_says_why_it_could_not(run, tmp_path):
    folder = tmp_path / """Zoë's "class" $HOME {x} \\n"""
    cell = handed_out(tmp_path / "course", "--source", str(folder / WHEEL), "--solutions")
    assert f"could not be installed from {folder / WHEEL}. pip says:" in run(cell).stderr
    write_wheel(folder)
    assert run(cell).stdout.endswith("the stand-in\n")


@pytest.mark.parametrize("typed", ["", "dxnb"])
def test_without_a_source_a_lesson_says_what_to_do_and_does_not_call_pip(typed, run, tmp_path):
    done = run(handed_out(tmp_path / "course").replace('SOURCE = ""', f"SOURCE = {typed!r}"))
    assert done.stdout == ""
    assert done.stderr.splitlines()[-1].startswith("ImportError: dxnb is missing. Ask your teacher")


@pytest.mark.parametrize("source", ["", "dxnb", "dxnb==0.1.0", "https://example.org/dxnb.git", "--editable=a.whl"])
def test_the_command_refuses_a_source_that_is_no_git_url_or_wheel(source, tmp_path, capsys):
    assert main(["course", str(tmp_path / "course"), f"--source={source}"]) == 2
    assert "neither a git URL nor a wheel" in capsys.readouterr().err
    assert not (tmp_path / "course").exists()


def test_lessons_that_were_there_keep_their_source_and_the_command_says_so(tmp_path, capsys):
    before = handed_out(tmp_path, "--source", "a.whl")
    assert "not set" not in capsys.readouterr().out
    assert handed_out(tmp_path, "--source", "b.whl") == before
    assert "--source was not set in those" in capsys.readouterr().out
