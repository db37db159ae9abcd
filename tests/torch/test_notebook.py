"""The magics, their views and the sidebar, on a module."""

import numpy as np
import pytest

import dxnb

torch = pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")

from dxnb.notebook.widgets.coverage import AtHand, CoverageView  # noqa: E402
from tests.notebook.conftest import shell  # noqa: E402, F401
from tests.notebook.driving import copied, open_inspector, open_stepper  # noqa: E402
from tests.notebook.test_link import link, order, sent  # noqa: E402, F401
from tests.torch.pictures import OffTheHost, network, pictures, said  # noqa: E402

_, inputs, labels = pictures("test")
NAMES = {"net": network(), "xs": inputs.as_subclass(OffTheHost), "ys": labels.as_subclass(OffTheHost)}


def test_the_sidebar_lists_a_network_but_no_loss_and_monitors_it(link, sent, shell):  # noqa: F811
    shell.push({**NAMES, "loss": torch.nn.CrossEntropyLoss(), "batch": inputs[:30]})
    shell.run_cell("del model")
    assert [(it["expression"], it["name"]) for it in sent[-1]["models"]] == [("net", "Sequential")]
    assert order(link, sent, "attach", "net")["text"].startswith("Attached to Sequential.")
    shell.run_cell("net(batch)")
    assert sent[-1]["monitors"][0]["inputs"] == 30
    assert order(link, sent, "reset", "net")["text"] == "Reset 1 monitor on Sequential."
    assert order(link, sent, "detach", "net")["text"] == "Detached from Sequential."


def test_the_coverage_view_shows_the_pictures_that_excite_a_neuron(shell):  # noqa: F811
    shell.push(NAMES)
    coverage = shell.run_line_magic("dnn_cover", "net xs[:100] --train xs[100:]")
    view = CoverageView(coverage, "", lambda: AtHand(network(), NAMES["xs"][:100]))
    view.selected = {"layer": 0, "index": 2}
    strongest = network()[0](inputs[:100])[:, 2].mean((1, 2)).argmax()
    card = view.neuron["strongest"]["inputs"][0]
    assert (card["label"], card["png"] is not None) == (f"#{strongest}", True)


@pytest.mark.parametrize(
    ("magic", "options"),
    [("explore", "--constraint occlusion"), ("explore", "--constraint conditions"), ("sense", "--eps 1.5")],
)
def test_the_stepper_runs_and_its_code_gives_the_same(shell, magic, options):  # noqa: F811
    search, view, click = open_stepper(shell, f"net xs[:4] ys[:4] {options} --steps 20", magic, **NAMES)
    click("step")
    click("next")
    suite = search.run()
    assert view.error == ""
    assert (said(network(), suite.inputs) != labels.numpy()[suite.seed_index]).all()
    assert len(copied(shell, view)) == len(suite)


def test_the_inspector_resets_neurons_and_shows_their_maps():
    view, change = open_inspector("net xs[:2] ys[:2] --eps 1.5", **NAMES)
    assert change("cell", {"layer": 0, "index": 1})["neuron"]["inputs"]
    assert "reset to their clean activations" in change("resets", True)["story"]["sentence"]
    change("compares", True)
    assert view.error == ""
    assert view.still()


def test_a_pad_draws_in_the_models_own_form():
    pad = dxnb.Pad(network(), NAMES["xs"], domain=dxnb.Domain(-2.2, 2.7))
    pad._draw(np.pad(np.full((60, 10), 255, np.uint8), 20))
    assert pad.predictions == {"Sequential": said(network(), pad.input[None])[0]}
