"""What a coverage view opens on, and why it says that NC is 0%."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook import scene
from dxnb.notebook.link import state
from dxnb.notebook.widgets.coverage import AtHand, CoverageView
from tests.networks import layers, mlp

REASON = "NC is 0% in map because of averaging"
# Four steps of two channels. The means are 1/4 and 1/8 of the range.
SPIKES = np.float32([[[8, 0], [0, 4], [0, 0], [0, 0]]])


def maps(scale=1.0):
    return keras.Sequential([keras.Input((4, 2)), layers.Rescaling(scale, name="map")])


def opened_on(coverage):
    return CoverageView(coverage, "", lambda: AtHand(None, None)).shown_criterion


def test_a_view_opens_on_what_its_layers_show(lenet_coverage, x):
    assert opened_on(lenet_coverage) == dxnb.KMNC()
    assert opened_on(dxnb.cover(maps(), SPIKES)) == dxnb.TKNC()
    assert opened_on(dxnb.cover(maps(), SPIKES, criteria=[dxnb.NC(0.1), "tknc"])) == dxnb.NC(0.1)
    assert opened_on(dxnb.cover(maps(), SPIKES, criteria="nc")) == dxnb.NC()
    assert opened_on(dxnb.cover(mlp(), x)) == dxnb.NC()


def test_the_reason_stands_beside_nc_wherever_it_is_shown():
    cov = dxnb.cover(maps(), SPIKES)
    assert (cov["nc"], dxnb.cover(maps(), SPIKES, neurons="element")["nc"]) == (0, 1 / 8)
    assert [REASON in figure["whyZero"] for figure in scene.progress(cov, "")["figures"]] == [True, False, False]
    assert REASON in state.of_coverage(cov)["whyZero"][0]
    assert REASON in repr(cov)
    assert REASON in cov.plot("nc").get_supxlabel()
    assert cov.notes == []


@pytest.mark.parametrize(
    "measure",
    [
        lambda: dxnb.cover(maps(scale=0.0), SPIKES),
        lambda: dxnb.cover(maps(), np.stack([np.ones((4, 2)), np.zeros((4, 2))])),
        lambda: dxnb.cover(maps(), SPIKES, criteria=[dxnb.NC(9, scaling="none")]),
        lambda: (cov := dxnb.cover(maps(), SPIKES, criteria=[dxnb.NC(0.1)])) - cov,
    ],
    ids=["dead", "constant for each input", "unscaled", "a difference"],
)
def test_a_zero_with_another_cause_is_not_blamed_on_averaging(measure):
    cov = measure()
    assert (cov["nc"], "averaging" in repr(cov)) == (0, False)
