"""What holds for the package as a whole."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dxnb

ROOT = Path(__file__).parents[1]
PACKAGE = Path(dxnb.__file__).parent
LEVELS = [["model", "store"], ["coverage"], ["generate"], ["excitable"], ["repair"], ["zoo"], ["notebook", "cli"]]


def in_new_process(code, cwd=None, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=cwd, env=inherited | environment
    )


def test_importing_loading_the_extension_and_opening_a_result_need_no_tensorflow(lenet_coverage, tmp_path):
    lenet_coverage.save(tmp_path / "run.dxnb")
    shutil.copy(ROOT / "tests/data/format1-suite.dxnb", tmp_path / "suite.dxnb")
    shutil.copy(ROOT / "tests/data/format1-excitation.dxnb", tmp_path / "ex.dxnb")
    shutil.copy(ROOT / "tests/data/format1-pollution.dxnb", tmp_path / "ranked.dxnb")
    done = in_new_process(
        "import sys, dxnb\n"
        "[getattr(dxnb, name) for name in dxnb.__all__]\n"
        "cov = dxnb.load('run.dxnb'); repr(cov | cov); dxnb.zoo.data('digits')\n"
        "suite = dxnb.load('suite.dxnb'); repr(suite); suite.export('out')\n"
        "repr(dxnb.load('ex.dxnb')[:2]); repr(dxnb.load('ranked.dxnb'))\n"
        "assert not {'IPython', 'ipywidgets', 'matplotlib'} & set(sys.modules)\n"
        "from IPython import InteractiveShell\n"
        "shell = InteractiveShell.instance()\n"
        "shell.run_cell('%load_ext dxnb\\n%dnn_cover --list').raise_error(); cov.plot(); suite.plot()\n"
        "print({'tensorflow', 'keras', 'matplotlib.pyplot'} & set(sys.modules))",
        tmp_path,
    )
    assert done.stdout == "No monitor is attached.\nset()\n", done.stderr


def test_another_back_end_is_refused():
    done = in_new_process("import dxnb; dxnb.zoo.models()", KERAS_BACKEND="jax")
    assert "dxnb.Error: Keras runs on the 'jax' back end" in done.stderr


def test_the_python_examples_in_the_docs_run_and_tensorflow_stays_quiet(tmp_path):
    pages = [
        ROOT / "README.md",
        *(ROOT / f"docs/{name}.md" for name in ("coverage", "generation", "attacks", "excitable", "repair")),
    ]
    blocks = [
        block for page in pages for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    assert len(blocks) > 3
    done = in_new_process("\n".join(blocks), tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("level", "lower"), [(level, name) for level, names in enumerate(LEVELS) for name in names])
def test_imports_point_one_way(level, lower):
    """At module level: a result's display methods hand over to `notebook` when they are called."""
    higher = {name for names in LEVELS[level:] for name in names} - {lower}
    for path in (PACKAGE / lower).rglob("*.py"):
        statements = [node for node in ast.parse(path.read_text("utf-8")).body if isinstance(node, ast.ImportFrom)]
        names = {f"{node.module}.{alias.name}" for node in statements for alias in node.names}
        assert not {name.split(".")[1] for name in names if name.startswith("dxnb.")} & higher, path
