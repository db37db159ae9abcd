"""No tool changes a PyTorch model, and a monitor leaves its training as it would have been."""

import copy
import gc
import io
import signal
import types
import warnings
import weakref

import numpy as np
import pytest

import dxnb
from tests.torch.modules import CLASSES, PICTURES, Cnn, F, everything_of, nn, on, predicted, torch

UNIT = dxnb.Domain(0, 1)


class Counting(Cnn):
    """Even its inference writes one buffer and replaces another. `fault` is called in the middle of each call."""

    def __init__(self):
        super().__init__()
        self.register_buffer("n_calls", torch.zeros(()))
        self.register_buffer("latest", torch.zeros(()))
        self.fault = lambda: None

    def forward(self, x):
        self.n_calls += 1
        self.latest = x.detach().mean()
        output = super().forward(x)
        self.fault()
        return output


@pytest.fixture
def model(device):
    """In the middle of its training: in mixed modes, partly frozen, and with gradients waiting."""
    made = Counting().to(device)
    made.conv1.requires_grad_(False)
    made.conv2.eval()
    made(on(device, PICTURES)).sum().backward()
    return made


def retrain(model, x, y):
    suite = dxnb.attack(model, x[:6], y[:6], eps=1.0, steps=5, domain=UNIT)
    return dxnb.retrain(model, suite, x[:8], y[:8], holdout=(x[8:], y[8:]), n_seeds=1, batch_size=4)


TOOLS = {
    "cover": lambda model, x, y: dxnb.cover(model, x, profile=dxnb.profile(model, x)),
    "explore": lambda model, x, y: dxnb.explore(model, x, y, steps=2, domain=UNIT),
    "excite": lambda model, x, y: dxnb.excite(model, x[:1], y[:1], layers="hidden", domain=UNIT),
    "explain": lambda model, x, y: dxnb.explain(model, x[:1], steps=2),
    "retrain": retrain,
}


@pytest.mark.filterwarnings("ignore::dxnb.Warning")
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_leaves_the_model_its_inputs_and_the_random_state(model, device, tool):
    x, y = on(device, PICTURES), predicted(model, PICTURES, device)
    before, random_state = everything_of(model), torch.get_rng_state()
    TOOLS[tool](model, x, y)
    assert everything_of(model) == before
    assert torch.equal(torch.get_rng_state(), random_state)
    assert (type(x), x.requires_grad, x.tolist()) == (torch.Tensor, False, PICTURES.tolist())


def fail():
    raise RuntimeError("planted")


def interrupt():
    signal.raise_signal(signal.SIGINT)


def interrupt_twice():
    interrupt()
    interrupt()


@pytest.mark.parametrize("fault", [fail, interrupt, interrupt_twice])
@pytest.mark.parametrize("tool", ["cover", "excite"])
@pytest.mark.parametrize("n_good_calls", [0, 3])
def test_so_does_an_error_or_an_interrupt(model, tool, fault, n_good_calls):
    calls = iter(range(n_good_calls))
    model.fault = lambda: next(calls, None) is None and fault()
    before = everything_of(model)
    with pytest.raises(dxnb.Error if fault is fail else KeyboardInterrupt):
        TOOLS[tool](model, PICTURES, CLASSES)
    assert everything_of(model) == before


def test_a_first_layer_that_works_in_place_leaves_the_users_inputs(device):
    model, x = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(8, 2)).to(device), on(device, PICTURES[:, 0, 0] - 0.5)
    dxnb.cover(model, x)
    assert np.abs(dxnb.explain(model, x[:1], baseline=0).maps).sum() > 0
    assert x.min() < 0


def trained(device, *, is_monitored, prepare=lambda model: model, is_mixed=False):
    torch.manual_seed(0)
    model, x, y = prepare(Cnn().to(device)), on(device, PICTURES), on(device, CLASSES)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    monitor = dxnb.monitor(model) if is_monitored else None
    for _ in range(2):
        model.train()
        for rows in torch.randperm(12).split(4):
            optimizer.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=is_mixed):
                loss = F.cross_entropy(model(x[rows]), y[rows])
            loss.backward()
            optimizer.step()
        with torch.inference_mode():
            model.eval()(x[:5])
    return {name: values.tolist() for name, values in model.state_dict().items()}, monitor


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "options",
    [{}, {"is_mixed": True}, {"prepare": lambda model: torch.compile(model, backend="eager")}],
    ids=["plain", "autocast", "compiled"],
)
def test_a_monitor_sees_the_users_loop_and_leaves_the_weights_bit_for_bit(device, options):
    weights, monitor = trained(device, is_monitored=True, **options)
    assert weights == trained(device, is_monitored=False, **options)[0]
    assert monitor.coverage.n_inputs == 2 * (12 + 5)
    points = [(point.label, point.n_inputs) for point in monitor.history]
    assert points == [("training", 12), ("call", 17), ("training", 29), ("call", 34)]


def test_a_monitor_can_count_evaluation_alone_and_agrees_with_cover(device):
    model, x = Cnn().to(device), on(device, PICTURES)
    with dxnb.monitor(model, training=False) as monitor:
        model(x)
        for batch in (x[:5], x[:0], x[5:]):
            model.eval()(batch)
    expected = dxnb.cover(model, x)
    assert monitor.coverage.n_inputs == 12
    assert [monitor.coverage[name] for name in ("nc", "tknc", "tknp")] == [
        expected[it] for it in ("nc", "tknc", "tknp")
    ]


def test_a_monitor_is_absent_from_copies_and_files(device):
    """A recurrent layer copies its whole `__dict__`, where other modules leave the call slot out."""
    for model in (Cnn().to(device).eval(), nn.GRU(8, 2, batch_first=True).to(device).eval()):
        x = on(device, PICTURES if isinstance(model, Cnn) else PICTURES[:, 0])
        before, keys = everything_of(model), list(model.state_dict())
        with dxnb.monitor(model) as monitor:
            model(x)
            assert list(model.state_dict()) == keys
            torch.save(model, file := io.BytesIO())
            assert b"dxnb" not in file.getvalue()
            with warnings.catch_warnings(action="ignore"):  # cuDNN finds a copy's weights scattered.
                copy.deepcopy(model)(x)
        assert monitor.coverage.n_inputs == 12
        assert everything_of(model) == before


def test_a_monitor_keeps_no_autograd_graph_and_no_model(device):
    class Marker:
        """It lives as long as the first node of the graph."""

    model = Cnn().to(device)
    monitor = dxnb.monitor(model)
    for is_training in (True, False):
        x = on(device, PICTURES).requires_grad_() * 2
        x.grad_fn.metadata["marker"] = marker = Marker()
        alive = weakref.ref(marker)
        model.train(is_training)(x)
        del x, marker
        assert alive() is None
    assert monitor.coverage.n_inputs == 24
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("fault", [fail, interrupt])
def test_a_monitor_survives_a_call_that_fails(model, device, fault):
    x, mode = on(device, PICTURES), everything_of(model)[3]
    with dxnb.monitor(model.eval()) as monitor:
        model(x)
        model.fault = fault
        with pytest.raises((RuntimeError, KeyboardInterrupt)):
            model(x)
        assert everything_of(model)[3] == mode
        model.fault = lambda: None
        model(x)
    assert monitor.coverage.n_inputs == 24


def test_monitors_on_a_model_and_on_its_part_and_checkpointing(device):
    class Checkpointed(nn.Sequential):
        def forward(self, x):
            return torch.utils.checkpoint.checkpoint(self[0], x, use_reentrant=False)

    model = Checkpointed(Cnn()).to(device)
    with dxnb.monitor(model) as outer, dxnb.monitor(model[0]) as inner:
        model(on(device, PICTURES)).sum().backward()
        dxnb.cover(model, PICTURES)
    assert (outer.coverage.n_inputs, inner.coverage.n_inputs) == (12, 12)
    assert outer.coverage["nc"] == inner.coverage["nc"]


def test_retraining_learns_follows_the_users_optimizer_and_repeats(device):
    x = np.random.default_rng(0).uniform(size=(240, 2)).astype(np.float32)
    y = (x[:, 0] > x[:, 1]).astype(np.int64)
    model = nn.Sequential(nn.Linear(2, 8), nn.Dropout(0.1), nn.Linear(8, 2)).to(device).eval()
    model[0].bias.requires_grad_(False)
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    suite = dxnb.attack(model, x[:20], predicted(model, x[:20], device), eps=1.0, steps=5, domain=UNIT)
    options = {"holdout": (x[200:], y[200:]), "optimizer": optimizer, "epochs": 10, "share": 0.02, "n_seeds": 1}
    first, _ = dxnb.retrain(model, suite, x[:200], y[:200], **options)
    again, _ = dxnb.retrain(model, suite, x[:200], y[:200], loss=nn.CrossEntropyLoss(), **options)
    assert np.mean(predicted(model, x, device) == y) < 0.8 < 0.9 < np.mean(predicted(first, x, device) == y)
    assert torch.allclose(first[2].weight, again[2].weight, atol=1e-5)
    assert torch.equal(first[0].bias, model[0].bias)
    assert (first.training, optimizer.state, optimizer.param_groups[0]["lr"]) == (False, {}, 0.1)


def test_a_monitors_first_look_leaves_the_models_attributes_and_its_arguments(device):
    class Remembering(nn.Linear):
        hidden = 0

        def forward(self, x, cache):
            cache.n_calls += 1
            self.hidden = F.relu(super().forward(x)).detach() + self.hidden
            return self.hidden

    model, x, cache = Remembering(8, 2).to(device), on(device, PICTURES[:, 0, 0]), types.SimpleNamespace(n_calls=0)
    with dxnb.monitor(model, layers="F.relu") as monitor:
        output = model(x, cache)
    assert (cache.n_calls, monitor.coverage.n_inputs) == (1, 12)
    assert torch.equal(output, F.linear(x, model.weight, model.bias).relu())
