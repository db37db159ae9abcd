"""What holds for the package as a whole."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dxnb
from dxnb.backends.tensorflow import runtime
from dxnb.cli.command import main

ROOT = Path(__file__).parents[1]
PACKAGE = Path(dxnb.__file__).parent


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


def test_colab_s_versions_meet_every_requirement_and_are_those_that_are_tested():
    def pins(name):
        found = re.findall(r"^(\S+)==(\S+)", (ROOT / name).read_text(), re.M)
        return {canonicalize_name(package): version for package, version in found}

    colab, locked = pins("colab-constraints.txt"), pins("colab-lock.txt")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    for requirement in map(Requirement, project["dependencies"] + extras):
        assert (locked | colab)[canonicalize_name(requirement.name)] in requirement.specifier, requirement
    assert {name: locked.get(name, version) for name, version in colab.items()} == colab


def test_another_back_end_is_refused():
    done = in_new_process("import dxnb; dxnb.zoo.models()", KERAS_BACKEND="jax")
    assert "dxnb.Error: Keras runs on the 'jax' back end" in done.stderr


def test_the_python_examples_in_the_docs_run_quietly_and_without_pytorch(tmp_path):
    """Those marked `py` need a download or a cluster, and other tests run their like."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    blocks = [
        block for page in pages for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    assert len(blocks) > 3
    done = in_new_process("\n".join([*blocks, "import sys; assert 'torch' not in sys.modules"]), tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_commands_in_the_docs_run(lenet, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lenet.save("model.keras")
    np.savez("data.npz", x_train=digits.x_train[:200], x_test=digits.x_test[:200], y_test=digits.y_test[:200])
    _, *lines = re.findall(
        r"^dxnb (.*)", (ROOT / "docs/command.md").read_text("utf-8"), re.M
    )  # tests/cli has the first.
    assert [main(shlex.split(line)) for line in lines] == [0] * 4
    assert "findings from 20 seeds" in (tmp_path / "report.html").read_text("utf-8")


def test_memory_growth_is_turned_on_where_dxnb_is_first_at_a_gpu(monkeypatch):
    asked = []
    monkeypatch.setattr(runtime.tf.config, "list_physical_devices", lambda kind: [f"{kind}:0", f"{kind}:1"])
    monkeypatch.setattr(runtime.tf.config.experimental, "set_memory_growth", lambda *given: asked.append(given))
    runtime.start.__wrapped__()
    assert asked == [("GPU:0", True), ("GPU:1", True)]
