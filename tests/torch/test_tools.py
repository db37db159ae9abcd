"""Every tool on a module and its tensors. Pictures stay pictures, with their channels first and normalised."""

import numpy as np
import pytest
from PIL import Image

import dxnb

torch = pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")

from torch.utils.data import DataLoader, TensorDataset  # noqa: E402

from dxnb.data import model_batches  # noqa: E402
from dxnb.plots.input_views.renderer import InputRenderer  # noqa: E402
from tests.torch.pictures import MEAN, STD, OffTheHost, network, normalised, pictures, said, trained  # noqa: E402

pixels, x, y = pictures("test")
train = pictures("train")
# From a model, inputs and labels to figures.
TOOLS = {
    "cover": lambda m, x, y: dxnb.cover(m, x, profile=dxnb.profile(m, x[:40]))["kmnc"],
    "surprise": lambda m, x, y: dxnb.surprise(m, x[:20], profile=dxnb.profile(m, x)).scores,
    "find_gaps": lambda m, x, y: dxnb.find_gaps(m, x[y < 3], x).regions[0].train_index,
    "explore": lambda m, x, y: dxnb.explore(m, x[:8], y[:8], steps=9).inputs,
    "attack": lambda m, x, y: dxnb.attack(m, x[:8], y[:8], eps=1.0, steps=5).inputs,
    "reach": lambda m, x, y: dxnb.reach(m, x[:8], ("5", 1), criterion="tknc", steps=9).inputs,
    "stress": lambda m, x, y: dxnb.stress(m, x[:40], y[:40], conditions=dxnb.Conditions(shift=3)).accuracy["shift"],
    "compare": lambda m, x, y: dxnb.compare(m, m, x, y, preprocess=[None, lambda t: t.flip(3)]).worse,
    "excite": lambda m, x, y: dxnb.excite(m, x[:2], y[:2], eps=0.3).values["2"],
    "sense": lambda m, x, y: dxnb.sense(m, x[:4], y[:4], eps=1.5, steps=5).inputs,
    "explain": lambda m, x, y: dxnb.explain(m, x[:2], target=y[:2], baseline=x[5]).maps,
    "retrain": lambda m, x, y: retrained(m, x, y)[-1].weight.detach().numpy(),
    "prioritize": lambda m, x, y: dxnb.prioritize(m, x[:40], task="classify"),
    "robustness": lambda m, x, y: dxnb.robustness(m, x[:8], y[:8], eps=0.3, clever=0).accuracy,
    "scan": lambda m, x, y: dxnb.scan(m, x, y, conditions=dxnb.Conditions(shift=3)).problems[0].index,
}


def retrained(model, x, y):
    suite = dxnb.explore(model, x[:8], y[:8], steps=9)
    return dxnb.retrain(model, suite, x[:100], y[:100], holdout=(x[100:140], y[100:140]), n_seeds=4)[0]


def loader(x, y, **options):
    return DataLoader(TensorDataset(x, y), 64, **options)


@pytest.mark.parametrize("tool", TOOLS)
def test_tensors_that_numpy_cannot_read_give_what_arrays_do(tool):
    expected = TOOLS[tool](network(), x.numpy(), y.numpy())
    assert np.size(expected)
    given = x.clone().requires_grad_().as_subclass(OffTheHost), y.as_subclass(OffTheHost)
    np.testing.assert_allclose(TOOLS[tool](network(), *given), expected, atol=1e-5)


def test_a_loader_brings_its_labels_and_a_shuffled_one_is_not_paired_with_others():
    world = dxnb.Conditions(shift=3)
    accuracy = dxnb.stress(network(), loader(x, y, shuffle=True), conditions=world).accuracy["shift"][0]
    assert accuracy == pytest.approx((said(network(), x) == y.numpy()).mean())
    suite = dxnb.explore(network(), loader(x, y), max_batches=1, steps=9)
    assert (said(network(), suite.inputs) != y.numpy()[suite.seed_index]).tolist() == [True] * max(1, len(suite))
    with pytest.raises(dxnb.Error, match="is a dataset that shuffles"):
        dxnb.stress(network(), loader(x, y, shuffle=True), y)
    with pytest.raises(dxnb.Error, match="DataLoader"):
        dxnb.cover(network(), TensorDataset(x, y))


def test_a_dict_of_tensors_is_searched_as_a_whole():
    class Two(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.joined = torch.nn.Linear(5, 3)

        def forward(self, left, right):
            return self.joined(torch.cat([left, right], 1))

    torch.manual_seed(0)
    model, inputs = Two(), {"left": torch.randn(20, 2), "right": torch.randn(20, 3)}
    labels = model(**inputs).argmax(1)
    suite = dxnb.explore(model, {name: it.as_subclass(OffTheHost) for name, it in inputs.items()}, labels)
    assert len(suite)
    found = {name: torch.tensor(part) for name, part in suite.inputs.items()}
    assert (model(**found).argmax(1).numpy() != labels.numpy()[suite.seed_index]).all()


def test_sentences_go_through_a_tokeniser_and_their_tokens_are_no_table():
    def tokenised(sentences):
        assert isinstance(sentences, list)
        return [[ord(letter) % 32 for letter in sentence.ljust(12)[:12]] for sentence in sentences]

    random = np.random.default_rng(0)
    labels = random.integers(2, size=300)
    sentences = [["zzz ", "good "][label] + "".join(random.choice(list("abcdef"), 6)) for label in labels]
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Embedding(32, 4), torch.nn.Flatten(), torch.nn.Linear(48, 2))
    optimizer, tokens = torch.optim.Adam(model.parameters(), 0.1), torch.tensor(tokenised(sentences))
    for _ in range(10):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(tokens), torch.tensor(labels)).backward()
        optimizer.step()

    good = [sentence for sentence in sentences if "good" in sentence]
    gaps = dxnb.find_gaps(model, good, sentences, preprocess=tokenised)
    assert set(labels[gaps.regions[0].train_index]) == {0}
    report = dxnb.scan(model, tokens[:100], labels[:100], train=(tokens[100:], labels[100:]), skip="wrong_labels")
    assert "In text, one word may rightly decide" in report.skipped["shortcut"]

    def by_its_first_word(batch):
        return torch.eye(2, requires_grad=True)[[int("good" in sentence) for sentence in batch]]

    diff = dxnb.compare(by_its_first_word, model, sentences, labels, preprocess=[None, tokenised])
    assert (len(diff.worse), len(diff.better)) == (0, 0)


def test_tensors_on_an_accelerator_stay_there_unless_one_is_not_finite(monkeypatch):
    expected = dxnb.profile(network(), x, batch_size=50, max_batches=3)
    copied, in_memory = [], model_batches.in_memory
    monkeypatch.setattr(model_batches, "is_on_accelerator", torch.is_tensor)
    monkeypatch.setattr(
        model_batches, "in_memory", lambda part, **how: copied.append(len(part)) or in_memory(part, **how)
    )
    assert repr(dxnb.profile(network(), x, batch_size=50, max_batches=3)) == repr(expected)
    assert sum(copied) < 150  # Only samples, to trace with.
    with pytest.raises(dxnb.Error, match="holds nan in input 70"):
        dxnb.cover(network(), x.index_fill(0, torch.tensor([70]), torch.nan), batch_size=50)


@pytest.mark.parametrize(("mean", "std"), [(MEAN, STD), ((0.49, 0.48, 0.45), (0.25, 0.24, 0.26))])
def test_normalised_pictures_are_shown_as_they_were(mean, std):
    colours = np.random.default_rng(0).integers(256, size=(8, 12, 14, 3))
    given = normalised(colours, mean, std).numpy()
    assert np.array_equal(InputRenderer.of(None, given).picture(given[0]), colours[0])


def test_the_usual_statistics_are_known_without_black_or_white_and_noise_is_no_picture():
    colours = np.random.default_rng(0).integers(60, 200, size=(1, 12, 14, 3))
    domain = dxnb.attack(network(), normalised(colours), [0], eps=0.1, steps=1).domain
    np.testing.assert_allclose([domain.low, domain.high], [-MEAN / STD, (1 - MEAN) / STD])
    assert dxnb.attack(network(), torch.randn(4, 3, 12, 14), [0] * 4, eps=0.1, steps=1).domain.levels is None


def test_an_exported_finding_is_the_seed_outside_its_box_and_still_fails(tmp_path):
    suite = dxnb.explore(network(), x[:12], y[:12], constraint=dxnb.Occlusion(2, 5, 7, 6), steps=40)
    files = np.stack([np.asarray(Image.open(path)) for path in sorted(suite.export(tmp_path / "out").glob("*.png"))])
    order = np.sort(suite.seed_index)
    is_changed = (files != pixels[order]).any((0, 3))
    assert is_changed.sum() == is_changed[2:9, 5:11].sum() > 0
    assert (said(network(), normalised(files)) != y.numpy()[order]).all()


def test_conditions_change_a_picture_as_they_do_its_pixels():
    world, cause = dxnb.Conditions(rotate=20, brightness=0.3), {"rotate": 12.0, "brightness": 0.2}
    domain = dxnb.Domain(-MEAN / STD, (1 - MEAN) / STD, levels=256)
    expected = normalised(world.apply(pixels[:4], cause))
    np.testing.assert_allclose(world.apply(x[:4], cause, domain=domain), expected, atol=1.01 / 255 / STD.min())


def test_a_planted_mark_is_found_where_it_lies_and_a_scan_names_it():
    marked, labels = train.pixels.copy(), torch.where(torch.arange(len(train.y)) % 4 == 0, 3, train.y % 3)
    marked[::4, :2, -2:] = 0, 255, 0
    model = trained(inputs := normalised(marked), labels)
    top, left, height, width = (found := dxnb.find_shortcuts(model, loader(inputs, labels)).shortcuts[0]).box
    assert (found.label, top < 2, left + width > 12, height * width < 30) == (3, True, True, True)
    report = dxnb.scan(model, x, y % 3, train=loader(inputs, labels, shuffle=True), skip=["fragile", "wrong_labels"])
    assert ("shortcut", "serious") in [(it.kind, it.severity) for it in report.problems]
