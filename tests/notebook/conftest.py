import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import dxnb
from dxnb.coverage.monitor import attached_watches
from tests.networks import mlp


@pytest.fixture
def shell(x, y):
    for watch in attached_watches():
        watch.detach(quietly=True)
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_line_magic("load_ext", "dxnb")
    shell.push({"dxnb": dxnb, "model": mlp(), "mlp": mlp, "x": x, "y": y})
    yield shell
    shell.run_line_magic("unload_ext", "dxnb")
    InteractiveShell.clear_instance()
