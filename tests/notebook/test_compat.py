"""What differs between the kernels of Colab and of JupyterLab. `run.py --colab test` runs these on the former's."""

import pytest
from jupyter_client.manager import run_kernel

from dxnb.notebook import compat
from dxnb.notebook.session import Session


def test_a_real_kernel_answers_the_sidebar_and_waits_for_none():
    with run_kernel() as client:
        assert client.execute_interactive("%load_ext dxnb", timeout=120)["content"]["status"] == "ok"
        (comm_id,) = client.comm_info("dxnb", reply=True, timeout=120)["content"]["comms"]
        greeting = {"comm_id": comm_id, "data": {"protocol": 1, "command": "hello"}}
        client.shell_channel.send(client.session.msg("comm_msg", greeting))
        while (message := client.get_iopub_msg(timeout=120))["msg_type"] != "comm_msg":
            pass
    assert (message["content"]["data"]["type"], message["content"]["data"]["models"]) == ("state", [])


def test_a_cell_s_id_is_found_where_colab_sends_it(shell):
    shell.parent_header = {"metadata": {"colab": {"cell_id": "from-colab"}}}
    shell.run_cell("pass")
    assert Session.of(shell)._cell_id == "from-colab"
    shell.run_cell("pass", cell_id="from-jupyter")
    assert Session.of(shell)._cell_id == "from-jupyter"


@pytest.mark.parametrize(
    ("source", "expected"), [("x;", True), ("x;  # Quiet.\n\n", True), ("x  # ;", False), ("';'", False), ("", False)]
)
def test_a_closing_semicolon(source, expected):
    assert compat.ends_in_semicolon(source) == expected
