"""PyTorch models as people have them. The expected values come from forward hooks, autograd and Captum."""

import copy
import warnings

import numpy as np
import pytest

import dxnb
from dxnb.backends.base import adapt
from dxnb.coverage.collector import allocate, collecting_pass
from tests.torch.modules import CLASSES, PICTURES, Cnn, F, Lstm, nn, on, outputs_of, predicted, torch

TOKENS = np.random.default_rng(0).integers(1, 10, (6, 6))  # As many steps as inputs, so that no shape tells them apart.
LENGTHS = np.array([3, 6, 1, 4, 6, 2])
MASK = (np.arange(6) < LENGTHS[:, None]).astype(np.int64)
UNIT = dxnb.Domain(0, 1)


def imported(name):
    with warnings.catch_warnings(action="ignore"):  # Of PyTorch's deprecations, by others.
        return pytest.importorskip(name)


def highest(model, x, **options):
    """Each neuron's highest value, by layer."""
    return dict(dxnb.profile(model, x, **options).high)


def assert_channel_means(found, seen, axes):
    for key, over in axes.items():
        expected = np.max(
            [call.mean(over).max(0) for call in seen[key] if call.mean(over).shape[1] == len(found[key])], 0
        )
        np.testing.assert_allclose(found[key], expected, 1e-4, 1e-5, err_msg=key)


def test_in_place_layers_a_shared_relu_and_a_function(device):
    model = Cnn().to(device)
    found, seen = highest(model, PICTURES), outputs_of(model, PICTURES, device)
    assert list(found) == ["conv1", "relu", "conv2", "norm", "hidden", "F.relu", "out"]
    assert len(seen["relu"]) == 2
    assert_channel_means(found, seen, dict.fromkeys(["conv1", "relu", "conv2", "norm"], (2, 3)) | {"hidden": ()})
    np.testing.assert_allclose(found["F.relu"], np.maximum(seen["hidden"][0], 0).max(0), 1e-4)
    assert list(highest(model, PICTURES, layers="activations")) == ["relu", "F.relu"]
    by_element = highest(model, PICTURES, neurons="element", layers="conv1")["conv1"]
    np.testing.assert_allclose(by_element.ravel(), seen["conv1"][0].max(0).ravel(), 1e-4, 1e-6)


@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_neuron_coverage_scales_by_each_whole_map(device, memory_format):
    """The maps are large enough for the extremes of batch norm and ReLU to be worked out, and not read."""
    layers = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(True), nn.Conv2d(16, 16, 1), nn.BatchNorm2d(16)]
    model = nn.Sequential(*layers, nn.LeakyReLU(0.2), nn.Conv2d(16, 16, 1), nn.ReLU6(), Doubled(), nn.ReLU())
    model = model.to(device, memory_format=getattr(torch, memory_format))
    for norm in (model[1], model[4]):
        for values in (norm.weight, norm.bias, norm.running_mean):
            nn.init.normal_(values)
    x = np.random.default_rng(0).normal(size=(2, 3, 96, 96)).astype(np.float32)
    seen = outputs_of(model, x, device)
    assert_channel_means(highest(model, x), seen, dict.fromkeys("0123456789", (2, 3)))
    for threshold in (0.05, 0.2, 0.5):
        coverage = dxnb.cover(model, x, criteria=[dxnb.NC(threshold)])
        for key in "0123456789":
            (output,) = seen[key]
            low, high = output.min((1, 2, 3))[:, None], output.max((1, 2, 3))[:, None]
            expected = ((output.mean((2, 3)) - low) / (high - low) > threshold).any(0)
            np.testing.assert_array_equal(coverage.layers[key].hits("nc").ravel(), expected, key)


class Doubled(nn.Module):
    def forward(self, x):
        return x.mul_(2).sub_(0.1)


def test_timms_resnet(device):
    model = imported("timm").create_model("resnet10t", num_classes=3, channels=(8, 8, 8, 8), stem_width=8).to(device)
    x = np.random.default_rng(0).uniform(size=(4, 3, 32, 32)).astype(np.float32)
    found = highest(model, x)
    keys = ["conv1/0", "bn1", "act1", "maxpool", "layer2/0/downsample/2", "layer4/0/act2"]
    assert_channel_means(found, outputs_of(model, x, device), dict.fromkeys(keys, (2, 3)))
    assert "layer1/0/drop_block" not in found
    assert_sweep_adds_up(model, x, predicted(model, x, device), ["bn1", "act1", "layer3/0/act2"], eps=0.05, domain=UNIT)


def assert_sweep_adds_up(model, x, y, layers, **options):
    """Each of these layers lies on every way from the input to the output, so it carries the whole change in loss."""
    swept = dxnb.excite(model, x, y, method="sweep", steps=32, layers=layers, **options)
    change = swept.loss_change
    assert np.abs(change).max() > 1e-4
    for key in layers:
        np.testing.assert_allclose(swept.values[key].sum(1), change, 0.05, 1e-5, err_msg=key)


def test_timms_vision_transformer(device):
    sizes = {"img_size": 8, "patch_size": 4, "embed_dim": 10, "depth": 1, "num_heads": 2, "num_classes": 3}
    model = imported("timm").models.VisionTransformer(**sizes).to(device)
    found = highest(model, PICTURES)
    tokens_last = dict.fromkeys(["blocks/0/norm1", "blocks/0/attn/qkv", "blocks/0/mlp/act", "norm"], 1)
    assert_channel_means(found, outputs_of(model, PICTURES, device), {"patch_embed/proj": (2, 3), **tokens_last})
    assert "VisionTransformer" not in found  # It has weights of its own, but its output is the head's.
    assert_sweep_adds_up(model, PICTURES[:2], CLASSES[:2], ["patch_embed/proj", "norm"], eps=0.05, domain=UNIT)


def test_a_hugging_face_classifier_with_dict_inputs_and_padding(device):
    transformers = imported("transformers")
    sizes = {"hidden_size": 6, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    with warnings.catch_warnings(action="ignore"):
        config = transformers.BertConfig(vocab_size=10, num_labels=3, initializer_range=0.5, **sizes)
        model = transformers.BertForSequenceClassification(config).to(device)
    x = {"input_ids": TOKENS, "attention_mask": MASK}
    found, seen = highest(model, x), outputs_of(model, x, device)
    key = "bert/encoder/layer/0/intermediate/intermediate_act_fn"
    np.testing.assert_allclose(
        found[key], ((seen[key][0] * MASK[..., None]).sum(1) / LENGTHS[:, None]).max(0), 1e-4, 1e-6
    )

    rows = [{"input_ids": ids, "attention_mask": mask, "labels": 1} for ids, mask in zip(TOKENS, MASK, strict=True)]
    loader = torch.utils.data.DataLoader(rows, batch_size=4)
    with dxnb.monitor(model) as monitor:
        for batch in loader:
            model.eval()(**{name: part.to(device) for name, part in batch.items()}).loss.backward()
    assert monitor.coverage.n_inputs == 6
    assert monitor.coverage["nc"] == dxnb.cover(model, loader)["nc"] == dxnb.cover(model, x)["nc"]

    twins = {**x, "input_ids": np.where(np.arange(6) == 0, TOKENS % 9 + 1, TOKENS)}
    assert_sweep_adds_up(model, x, CLASSES[:6], ["bert/pooler/dense"], perturbed=twins)


def test_an_lstm_whose_steps_come_first(device):
    model = Lstm().to(device)
    found, seen = highest(model, TOKENS), outputs_of(model, TOKENS, device)
    np.testing.assert_allclose(found["lstm"], seen["lstm"][0].mean(0).max(0), 1e-4, 1e-6)
    assert_channel_means(found, seen, {"embedding": 1})
    assert_sweep_adds_up(model, TOKENS, CLASSES[:6], ["embedding", "lstm"], perturbed=TOKENS % 9 + 1)
    shared = dxnb.excite(model, TOKENS, CLASSES[:6], perturbed=TOKENS % 9 + 1, layers="lstm", method="exact")
    np.testing.assert_allclose(shared.values["lstm"].sum(1), shared.loss_change, 1e-3, 1e-6)


def test_a_packed_sequence_leaves_its_padding_out(device):
    model = Lstm().to(device)
    steps = outputs_of(model, TOKENS, device)["lstm"][0].transpose(1, 0, 2)
    x = {"tokens": TOKENS, "lengths": LENGTHS}
    expected = ((steps * MASK[..., None]).sum(1) / LENGTHS[:, None]).max(0)
    np.testing.assert_allclose(highest(model, x, batch_size=3)["lstm"], expected, 1e-4, 1e-6)
    twins = {**x, "tokens": TOKENS % 9 + 1}
    shared = dxnb.excite(model, x, CLASSES[:6], perturbed=twins, layers="lstm", method="exact", batch_size=8)
    np.testing.assert_allclose(shared.values["lstm"].sum(1), shared.loss_change, 1e-3, 1e-6)


def test_pytorchs_own_transformer_shows_its_layers(device):
    """In evaluation mode it has a fused path, which calls none of them."""
    model = nn.Sequential(nn.TransformerEncoderLayer(8, 2, 6, batch_first=True), nn.Flatten(), nn.Linear(24, 3))
    x = PICTURES[:, :, 0]
    found = highest(model.to(device), x)
    assert list(found) == ["0/self_attn", "0/norm1", "0/linear1", "0/F.relu", "0/linear2", "0/norm2", "2"]
    assert_channel_means(found, outputs_of(model, x, device), {"0/self_attn": 1, "0/linear1": 1})


@pytest.mark.filterwarnings("ignore")  # Lightning advises on workers, loggers and devices.
def test_a_monitor_sees_lightnings_loops(device, tmp_path):
    lightning = imported("lightning")

    class Lit(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Cnn()

        def forward(self, x):
            return self.net(x)

        def training_step(self, batch):
            return F.cross_entropy(self(batch[0]), batch[1])

        validation_step = training_step

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    model, loader = Lit().to(device), torch.utils.data.DataLoader(list(zip(PICTURES, CLASSES, strict=True)), 4)
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = lightning.Trainer(accelerator=device.type, devices=1, max_epochs=1, num_sanity_val_steps=0, **quiet)
    with dxnb.monitor(model, training=False) as monitor:
        trainer.fit(model, loader, loader)
    assert monitor.coverage.n_inputs == 12
    assert monitor.coverage["nc"] == dxnb.cover(model.to(device), loader)["nc"]


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_gradients_are_found_where_the_user_has_switched_them_off(device, mode):
    model, x = Cnn().to(device), PICTURES[:2]
    expected = dxnb.explain(model, x, baseline=0).maps, dxnb.excite(model, x, CLASSES[:2], eps=0.1).values["conv2"]
    with getattr(torch, mode)():
        twin, tensor = model, on(device, x)
        np.testing.assert_allclose(dxnb.explain(twin, tensor, baseline=0).maps, expected[0], 1e-4, 1e-7)
        np.testing.assert_allclose(dxnb.excite(twin, tensor, CLASSES[:2], eps=0.1).values["conv2"], expected[1], 1e-4)
        assert len(dxnb.attack(twin, tensor, predicted(model, x, device), eps=0.1, steps=2).outcomes) == 2
        assert not torch.is_grad_enabled()


def test_autocast_reaches_the_model_and_leaves_its_next_backward_pass_whole(device):
    model = Cnn().to(device)
    with torch.autocast(device.type, torch.bfloat16):
        found = highest(model, PICTURES)
        seen = outputs_of(model, PICTURES, device)
        dxnb.excite(model, PICTURES[:2], CLASSES[:2], eps=0.1, method="sweep", steps=2)
        model(on(device, PICTURES)).sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())
    assert_channel_means(found, seen, {"conv1": (2, 3)})
    assert not np.array_equal(found["conv1"], highest(model, PICTURES)["conv1"])


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_weights_of_another_precision(device, dtype):
    model = Cnn().to(device)
    twin = copy.deepcopy(model).to(getattr(torch, dtype))
    np.testing.assert_allclose(highest(twin, PICTURES)["out"], highest(model, PICTURES)["out"], atol=0.02)
    assert np.abs(dxnb.explain(twin, PICTURES[:1], baseline=0, steps=8).maps).sum() > 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("form", ["wrapped", "in place", "part"])
def test_a_compiled_model_has_the_same_neurons_and_stays_compiled(device, form):
    model, x, graphs = Cnn().to(device).eval(), on(device, PICTURES), []
    expected = dxnb.cover(model, x)

    def backend(graph, inputs):
        return lambda *args: graphs.append(graph) or graph(*args)

    torch.compiler.reset()
    if form == "wrapped":
        model = torch.compile(model, backend=backend)
    elif form == "in place":
        model.compile(backend=backend)
    else:
        model = torch.compile(nn.Sequential(model), backend=backend)._orig_mod
        model[0] = torch.compile(model[0], backend=backend)
    found = dxnb.cover(model, x)
    assert (found["nc"], found["tknc"], graphs) == (expected["nc"], expected["tknc"], [])
    with dxnb.monitor(model) as monitor:
        model(x)
    model(x)
    assert (monitor.coverage["nc"], monitor.coverage.n_inputs) == (expected["nc"], 12)
    assert len(graphs) == 2
    assert graphs[0] is graphs[1]


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.LogSoftmax(1)])
def test_a_saturated_softmax_still_has_a_gradient(device, ending):
    linear = nn.Linear(2, 2, bias=False)
    linear.weight.data = torch.tensor([[400.0, 0], [0, 400]])
    suite = dxnb.attack(nn.Sequential(linear, ending).to(device), np.float32([[1, 0]]), [0], eps=0.6, domain=UNIT)
    assert suite.inputs[0, 1] > suite.inputs[0, 0]


def test_one_sigmoid_that_is_squeezed_is_two_classes(device):
    class Binary(nn.Linear):
        def forward(self, x):
            return torch.sigmoid(super().forward(x)).squeeze(1)

    model = Binary(2, 1, bias=False)
    model.weight.data = torch.tensor([[400.0, -400]])
    suite = dxnb.attack(model.to(device), np.float32([[1, 0]]), [1], eps=0.6, domain=UNIT)
    assert suite.predictions.tolist() == [[0]]


def test_a_relu_that_is_off_can_be_reached(device):
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(inplace=True), nn.Linear(2, 2))
    model[0].weight.data, model[0].bias.data = torch.eye(2), torch.tensor([-0.5, -0.1])
    suite = dxnb.reach(
        model.to(device), np.float32([[0, 0.2]]), ("1", 0), criterion=dxnb.NC(0.1, scaling="none"), domain=UNIT
    )
    assert suite.inputs[0, 0] > 0.6


def test_a_lazy_model_and_whole_numbers(device):
    model = nn.Sequential(nn.LazyConv2d(4, 3), nn.ReLU()).to(device)
    pixels = (255 * PICTURES).astype(np.uint8)
    assert_channel_means(highest(model, pixels), outputs_of(model, pixels.astype(np.float32), device), {"0": (2, 3)})


def test_pictures_with_their_channels_last_are_told_the_fix(device):
    with pytest.raises(dxnb.Error, match=r"\(8, 8, 8, 3\) float32 does not run through model 'Cnn'.*moveaxis"):
        dxnb.cover(Cnn().to(device), np.moveaxis(PICTURES, 1, -1))


def test_explain_and_the_sweep_agree_with_captum(device):
    attribution = imported("captum.attr")
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(144, 3)).to(device)
    x, twins, y = PICTURES[:2], PICTURES[2:4], CLASSES[:2]
    theirs = attribution.IntegratedGradients(model).attribute(
        on(device, x), 0.0, 1, n_steps=27, method="riemann_middle"
    )
    ours = dxnb.explain(model, x, target=1, baseline=0, steps=27).maps
    np.testing.assert_allclose(ours, theirs.cpu(), 1e-3, 1e-6)

    def loss(x, y):
        return F.cross_entropy(model(x), y, reduction="none")

    swept = dxnb.excite(model, x, y, perturbed=twins, method="sweep", steps=64)
    stepwise = dxnb.excite(model, x, y, perturbed=twins, method="sweep", steps=64, batch_size=2)
    stretched = dxnb.excite(model, x, y, perturbed=twins, method="sweep", steps=64, batch_size=24)
    for key in "01":
        np.testing.assert_allclose(stretched.values[key], stepwise.values[key], 1e-3, 1e-6)
        conductance = attribution.LayerConductance(loss, model[int(key)])
        theirs = conductance.attribute(on(device, twins), on(device, x), None, on(device, y), 1024, "riemann_trapezoid")
        expected = theirs.detach().sum((2, 3)).cpu().numpy()
        assert np.abs(swept.values[key] - expected).sum() < 0.01 * np.abs(expected).sum()


def test_a_segmenter_has_its_classes_first(device):
    model = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 5, 1, bias=False)).to(device)
    suite = dxnb.attack(model, PICTURES[:2], predicted(model, PICTURES[:2], device), eps=0.5, domain=UNIT)
    assert len(suite) == 2
    np.testing.assert_array_equal(suite.predictions[:, 0], predicted(model, suite.inputs, device))


def test_a_model_that_was_made_under_inference_mode_has_a_gradient(device):
    with torch.inference_mode():
        model = nn.Linear(2, 2).to(device)
    maps = dxnb.explain(model, np.float32([[1, 2]]), target=0, baseline=0).maps
    np.testing.assert_allclose(maps[0], model.weight[0].detach().cpu().numpy() * [1, 2], 1e-5)


def test_a_module_with_weights_and_children_counts_unless_it_repeats_a_child(device):
    """As timm's BatchNormAct2d does, with and without its activation."""

    class Scaled(nn.Module):
        def __init__(self, act):
            super().__init__()
            self.scale, self.act = nn.Parameter(torch.ones(8)), act

        def forward(self, x):
            return self.act(x * self.scale)

    model = nn.Sequential(Scaled(nn.Identity()), Scaled(nn.ReLU(inplace=True))).to(device)
    assert list(highest(model, PICTURES[:, 0, 0])) == ["0", "1/act"]


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_torchscript_is_one_layer(device):
    model = nn.Sequential(nn.Linear(8, 4), nn.ReLU(), nn.Linear(4, 3)).to(device)
    found = highest(torch.jit.script(model), PICTURES[:, 0, 0])
    assert list(found) == ["Sequential"]
    np.testing.assert_allclose(found["Sequential"], highest(model, PICTURES[:, 0, 0])["2"], 1e-5)


def test_a_batch_is_measured_on_the_models_device_with_no_reading_by_the_host():
    """PyTorch's "meta" device holds no values, so reading one fails, as does mixing its tensors with the host's."""
    model = Cnn()
    profile = dxnb.profile(model, PICTURES)
    criteria = tuple(dxnb.cover(model, PICTURES, profile=profile))
    adapter = adapt(model.to("meta"))
    batch = adapter.conformed(PICTURES)
    collector, run = collecting_pass(model, adapter.structure(batch), profile._layout, criteria)
    run(batch, variables := allocate(adapter.backend, collector.blueprint(profile)))
    assert len(criteria) == 6
    assert {variable.device.type for part in variables for variable in part.values()} == {"meta"}


def test_a_cluster_gets_the_weights_and_the_function_that_builds_the_model(device):
    model = Cnn().to(device)
    twin = adapt(model).serialize(None, Cnn).unpacked()
    assert dxnb.profile(twin, PICTURES)._weights == dxnb.profile(model, PICTURES)._weights
    with pytest.raises(dxnb.Error, match="does not send model 'Cnn' as a pickle"):
        adapt(model).serialize(None, None)


def test_batches_on_a_gpu_do_not_each_wait_for_it(device):
    if device.type != "cuda":
        pytest.skip("needs --torch cuda")
    model, x = Cnn().to(device), on(device, np.tile(PICTURES, (100, 1, 1, 1)))
    profile = dxnb.profile(model, x)

    def n_waits(work):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                work()
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in caught)

    # The curve takes its points ever further apart, so most of these 1,200 batches read nothing.
    assert 0 < n_waits(lambda: dxnb.cover(model, x, profile=profile, batch_size=1)) < 300
    with dxnb.monitor(model, profile=profile):
        assert 0 < n_waits(lambda: [model(batch).sum().backward() for batch in x.split(1)]) < 300
