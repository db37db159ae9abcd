"""The same LeNets in both frameworks, each alone and side by side."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.base import xp
from dxnb.generate.coverage_guidance import CoverageTracker
from dxnb.model import channels
from dxnb.model.group import make_group
from dxnb.model.runner import make_runners

torch = pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")

from benchmarks import authors, ports  # noqa: E402
from tests.torch.pictures import said  # noqa: E402


@pytest.fixture(scope="module")
def port(lenet):
    return ports.ported(lenet)


@pytest.mark.parametrize("name", ["lenet5", *(pytest.param(it, marks=pytest.mark.slow) for it in ("lenet1", "lenet4"))])
def test_the_authors_lenets_have_the_same_coverage_and_excitable_neurons(name, mnist):
    port = ports.ported(lenet := authors.trained(name))
    ours, theirs = ports.coverages(lenet, port, mnist[0][:1000], mnist[1][:300])
    for criterion in ports.CRITERIA:
        assert theirs[criterion] == pytest.approx(ours[criterion], rel=1e-3), criterion
    assert ports.excitation_gap(lenet, port, *authors.seeds(4), "sweep") < 0.01


def test_a_search_finds_the_same_whichever_framework_a_model_is_in(lenets, port, digits):
    x, options = digits.x_test[:20], {"constraint": "lighting", "steps": 30, "lambda2": 0, "shrink": False}
    expected = dxnb.explore([lenets["lenet1"], lenets["lenet5"]], x, **options)
    mixed = dxnb.explore(models := [lenets["lenet1"], port], x, **options)
    alone = dxnb.explore([ports.ported(lenets["lenet1"]), port], ports.channels_first(x), **options)
    assert len(expected) > 10
    assert np.array_equal(mixed.inputs, expected.inputs)
    assert np.array_equal(alone.inputs, ports.channels_first(expected.inputs))
    assert "Sequential was given the pictures with their channels first." in mixed.notes
    assert mixed.replay(models).all()


def test_the_gradient_of_a_keras_models_neurons_crosses_too(lenets, port, digits):
    x, lenet = digits.x_test[:3], lenets["lenet1"]
    runners = channels.shared(make_runners([lenet, port], None, None)[0], x)
    plan = CoverageTracker(runners[0], runners[0].structure(x), dxnb.NC()).plan
    both = make_group(runners, x, None, None, needs_gradient=True)

    def gradient(backend, neurons):
        return backend.compile(lambda x: backend.value_and_grad(lambda x: (neurons(x).values ** 2, None), x)[2])(x)

    expected = gradient(runners[0].backend, lambda x: runners[0].run(x, plan)[1])
    crossed = gradient(both.backend, lambda x: both.run(x, [plan, None])[1][0])
    assert isinstance(crossed, torch.Tensor)
    np.testing.assert_allclose(xp.to_numpy(crossed), expected, atol=1e-5 * np.abs(expected).max())


def test_a_faithful_port_passes_and_one_that_flattens_in_the_wrong_order_does_not(lenet, port, digits):
    x, y = torch.tensor(ports.channels_first(digits.x_test[:100])), digits.y_test[:100]
    same = dxnb.compare(lenet, port, x, y)
    assert (len(same.worse), len(same.better), same.regressed) == (0, 0, False)
    assert same.notes == ["old was given the pictures with their channels last."]
    wrong = ports.ported(lenet)
    wrong.fc1_sum.weight.data = torch.tensor(lenet.get_layer("fc1").get_weights()[0].T)
    is_lost = (said(port, x) == y) & (said(wrong, x) != y)
    diff = dxnb.compare(lenet, wrong, x, y)
    assert (diff.regressed, sorted(diff.worse)) == (True, np.flatnonzero(is_lost).tolist())
