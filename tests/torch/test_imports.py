"""Each in a process of its own: what a PyTorch user's work imports, and what it refuses to load."""

import pickle
import re

import pytest

import dxnb
from dxnb.cli.command import main
from tests.test_package import ROOT, in_new_process

pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")

EVERYTHING = """
import numpy as np
from IPython import InteractiveShell
from dxnb.cli.command import main
from tests.torch.test_tools import TOOLS, network, x, y

for tool in TOOLS.values():
    tool(network(), x, y)

shell = InteractiveShell.instance()
shell.push({"net": network(), "x": x, "y": y})
for line in ("load_ext dxnb", "dnn_cover net x", "dnn_explore net x[:1] y[:1]", "dnn_excite net x[:1] y[:1] --eps 1"):
    shell.run_cell(f"_ = %{line}").raise_error()

np.savez("data.npz", x=x, y=y)
for line in (
    "profile NET data.npz:x -o profile.dxnb",
    "cover NET data.npz:x --profile profile.dxnb -o coverage.dxnb",
    "explore NET data.npz --labels y --first 4 -o suite.dxnb",
    "compare NET NET data.npz --labels y",
    "scan NET data.npz --labels y -o scan.dxnb",
    "report coverage.dxnb suite.dxnb scan.dxnb -o report.html",
):
    assert main(line.replace("NET", "tests.torch.pictures:network").split()) == 0, line
"""


def test_the_manual_the_tools_the_magics_and_the_command_import_no_tensorflow(tmp_path):
    blocks = re.findall(r"```python3\n(.*?)```", (ROOT / "docs/pytorch.md").read_text("utf-8"), re.S)
    assert blocks
    imported = "import sys; print({'tensorflow', 'keras', 'tf_keras'} & set(sys.modules))"
    done = in_new_process("\n".join([*blocks, EVERYTHING, imported]), tmp_path, PYTHONPATH=str(ROOT))
    assert done.stdout.endswith("\nset()\n"), done.stdout[-2000:] + done.stderr
    assert len(dxnb.load(tmp_path / "suite.dxnb")) > 0


@pytest.mark.parametrize("name", ["model.pt", "model.pth", "last.ckpt"])
def test_a_pickled_model_is_never_loaded(name, tmp_path, capsys):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (path := tmp_path / name).write_bytes(pickle.dumps(Touches()))
    assert main(["cover", str(path), "data.npz"]) == 2
    assert re.search("is a PyTorch file.*module:function", capsys.readouterr().err, re.S)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_keras_on_pytorch_is_told_the_way_over():
    code = "import keras, dxnb; dxnb.monitor(keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]))"
    assert re.search(
        "dxnb.Error: model.* is a Keras model on PyTorch.*model.save",
        in_new_process(code, KERAS_BACKEND="torch").stderr,
    )
