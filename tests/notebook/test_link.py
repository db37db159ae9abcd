"""The kernel's side of the sidebar, with a comm that only records."""

import gc
import re
import weakref

import comm
import numpy as np
import pytest

import dxnb
from dxnb.notebook.link.channel import Link
from dxnb.notebook.session import Session
from tests.networks import mirror, rows
from tests.saved import FIXTURES


@pytest.fixture
def sent(monkeypatch):
    messages = []

    def publish(self, msg_type, data=None, metadata=None, buffers=None, **keys):
        messages.append({"comm": msg_type, **(data or {}), "buffers": buffers})

    monkeypatch.setattr(comm.DummyComm, "publish_msg", publish)
    monkeypatch.setattr(comm, "create_comm", comm.DummyComm)
    monkeypatch.setenv("JPY_SESSION_NAME", "a.ipynb")
    return messages


@pytest.fixture
def link(sent, shell):
    session = Session.of(shell)
    session._link = Link(session)
    return session._link


def order(link, sent, command, expression, **details):
    state = next(message for message in reversed(sent) if message.get("type") == "state")
    (target,) = [it for it in state["models"] + state["results"] if it["expression"] == expression]
    link.obey({"protocol": 1, "command": command, "id": target["id"], "ticket": "t", **details})
    return sent[-1]


def test_what_is_listed(link, sent, shell):
    class Touchy:
        def __getattribute__(self, name):
            raise AssertionError("The sidebar must not run the user's code.")

    shell.push(
        {"many": {"a b": mirror(2), 3: [shell.user_ns["model"]]}, "again": shell.user_ns["model"], "touchy": Touchy()}
    )
    shell.run_cell("cov = dxnb.cover(model, x)")
    assert [model["expression"] for model in sent[-1]["models"]] == ["model", "many['a b']"]
    assert sent[-1]["results"][0]["counts"] == "40 inputs, 11 channel neurons in 2 layers"
    reference, count = weakref.ref(shell.user_ns["many"]["a b"]), len(sent)
    shell.run_cell("pass")
    assert len(sent) == count  # Nothing has changed.
    shell.run_cell("del many")
    gc.collect()
    assert (reference(), len(sent[-1]["models"])) == (None, 1)


def test_every_kind_of_result_but_a_profile_is_listed_and_saved(link, sent, shell, tmp_path):
    results = {path.stem: dxnb.load(path) for path in FIXTURES}
    shell.push({"results": results})
    shell.run_cell("pass")
    assert len(sent[-1]["results"]) == sum(not isinstance(it, dxnb.Profile) for it in results.values())
    order(link, sent, "save", "results['format1-pollution']", path=str(tmp_path / "ranked.dxnb"))
    assert repr(dxnb.load(tmp_path / "ranked.dxnb")) == repr(results["format1-pollution"])


def test_a_badge_says_what_its_cell_added(link, sent, shell):
    shell.push({"m": mirror(4), "rows": rows})
    shell.run_cell("mon = dxnb.monitor(m, criteria=[dxnb.NC(0.5), dxnb.TKNP()]); m(rows([1, 0, 0, 0]))", cell_id="a")
    shell.run_cell("m(rows([1, 0, 0, 0], [0, 1, 0.9, 0]))", cell_id="b")
    shell.run_cell("with dxnb.monitor(model):\n    model(x)", cell_id="c")

    def badges():
        return {
            cell: [it["inputs"], *(gain["text"] for gain in it["gains"])] for cell, (it,) in sent[-1]["badges"].items()
        }

    assert badges()["a"] == ["1 input", "+25.0% NC", "+1 TKNP pattern"]
    assert badges()["b"] == ["2 inputs", "+50.0% NC", "+1 TKNP pattern"]
    assert badges()["c"][0] == "40 inputs"
    (monitor,) = sent[-1]["monitors"]
    assert np.frombuffer(sent[-1]["buffers"][monitor["hits"]["$buffer"]], "<f8").tolist() == [4, 3, 0]
    shell.run_cell("pass", cell_id="a")
    assert list(badges()) == ["b", "c"]
    shell.run_cell("mon.reset(); m(rows([1, 0, 0, 0]))", cell_id="d")
    assert (list(badges()), badges()["d"][1]) == (["c", "d"], "+25.0% NC")


def test_each_button_and_its_code_do_the_same(link, sent, shell, tmp_path):
    path = str(tmp_path / "it's {mine}.dxnb")
    shell.run_cell("prof = dxnb.profile(model, x); dxnb_coverage = 'mine'")
    attach = order(link, sent, "attach", "model")["code"]
    shell.run_cell("model(x)")
    save = order(link, sent, "save", "model", path=path)["code"]
    assert order(link, sent, "save", "model", path=path)["outcome"] == "exists"
    assert "cannot be written" in order(link, sent, "save", "model", path=str(tmp_path / "no/such.dxnb"))["text"]
    detach = order(link, sent, "detach", "model")["code"]
    by_button = shell.user_ns.pop("dxnb_coverage_2")
    assert (by_button.n_inputs, len(by_button.criteria), shell.user_ns["dxnb_coverage"]) == (40, 6, "mine")
    assert "No monitor is attached" in order(link, sent, "reset", "model")["text"]

    for cell in (attach, "model(x); model(x)", save, detach):
        shell.run_cell(cell).raise_error()
    assert (dxnb.load(path).n_inputs, shell.user_ns["dxnb_coverage_2"]["kmnc"]) == (80, by_button["kmnc"])
    assert (shell.user_ns["dxnb_coverage"], sent[-1]["monitors"]) == ("mine", [])


def test_it_keeps_quiet_until_a_sidebar_speaks(link, sent, shell):
    comm.get_comm_manager().comm_close(None, None, {"content": {"comm_id": link._id}})  # No extension in the browser.
    sent.clear()
    shell.run_cell("mon = dxnb.monitor(model); model(x)")
    assert sent == []
    link.obey({"protocol": 2, "command": "hello"})
    assert (sent[-1]["type"], sent[-1]["protocol"]) == ("refusal", 1)
    comm.get_comm_manager().get_comm(link._id).handle_msg({"content": {"data": {"protocol": 1, "command": "hello"}}})
    assert sent[-1]["monitors"][0]["inputs"] == 40
    assert shell.user_ns["mon"]._watch.input_observers == []  # It holds on to no inputs.


def test_of_two_monitors_a_button_acts_on_its_own(link, sent, shell, tmp_path):
    shell.run_cell("a = dxnb.monitor(model); model(x); b = dxnb.monitor(model); model(x[:3])")
    first, second = (monitor["id"] for monitor in sent[-1]["monitors"])
    assert order(link, sent, "save", "model", monitor=first, path=str(tmp_path / "a.dxnb"))["code"] == ""
    assert dxnb.load(tmp_path / "a.dxnb").n_inputs == 43
    order(link, sent, "reset", "model", monitor=second)
    shell.run_cell("model(x[:1])")
    order(link, sent, "detach", "model")
    assert [shell.user_ns[name].n_inputs for name in ("dxnb_coverage", "dxnb_coverage_2")] == [44, 1]


def test_a_replaced_monitor_is_kept_and_its_badges_go(link, sent, shell, capsys):
    order(link, sent, "attach", "model")
    shell.run_cell("_ = model(x)", cell_id="a")
    assert list(sent[-1]["badges"]) == ["a"]
    shell.run_cell("%dnn_cover model --train x", cell_id="b")
    assert "The earlier coverage, of 40 inputs, is kept as dxnb_replaced." in capsys.readouterr().out
    assert (shell.user_ns["dxnb_replaced"].n_inputs, sent[-1]["badges"]) == (40, {})
    shell.run_cell("%dnn_cover model --train x", cell_id="b")
    assert "dxnb_replaced" not in capsys.readouterr().out  # Nothing was lost.


def test_a_search_is_listed_with_how_far_it_has_come(link, sent, shell):
    shell.run_cell("search = dxnb.Search([model, mlp(seed=1)], x[:3], steps=2, batch_size=1)").raise_error()
    assert sent[-1]["results"][0]["counts"] == "not begun, 3 seeds"
    shell.run_cell("search.step()")
    assert re.fullmatch(r"\d of 3 seeds finished, \d findings? so far", sent[-1]["results"][0]["counts"])
    shell.run_cell("n = len(search.run())")
    assert re.fullmatch(f"{shell.user_ns['n']} findings? from 3 seeds", sent[-1]["results"][0]["counts"])


def test_a_scan_is_offered_the_notebooks_data(link, sent, shell, x, y, digits):
    def offer():
        shell.run_cell("pass")
        return order(link, sent, "scan", "model")["dataSets"]

    assert offer()["guesses"] == {"x_test": "x", "y_test": "y", "x_train": None, "y_train": None}
    shell.push({"X_val": x[:9], "X_train": x[9:], "y_train": y[9:], "val_labels": y[:9].tolist(), "report": 1})
    shell.push({"once": iter([x]), "mean": np.float32(1), "data": digits})
    del shell.user_ns["y"]
    offered = offer()
    assert list(offered["guesses"].values()) == ["X_val", "val_labels", "X_train", "y_train"]
    by_name = {it["expression"]: it for it in offered["candidates"]}
    assert (offered["keptAs"], by_name["X_val"]["detail"]) == ("report_2", "9 rows of 4")
    assert by_name["data.x_test"]["options"] == "--domain data.domain --class-names data.class_names"
    assert not {"once", "mean", "model"} & set(by_name)
