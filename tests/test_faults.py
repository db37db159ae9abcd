"""Kills, full disks, interrupts and full memory lose nothing."""

import gc
import inspect
import random
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.interrupts import DeferInterrupt
from dxnb.generate import checkpoints
from dxnb.generate.loop import Loop
from dxnb.notebook import neuron_details
from tests.networks import assert_same_hits, assert_same_suite, attributes, layers, mlp

SUITE = Path(__file__).parent / "data/format1-suite.dxnb"
SAVING = """
import numpy as np, sys, dxnb
old = dxnb.load(sys.argv[1])
large = dxnb.load(sys.argv[1])
large.notes = [np.random.default_rng(0).bytes(2**23).hex()]
"""
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix's signals and limits")


@unix_only
def test_a_kill_during_save_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "run.dxnb").write_bytes(SUITE.read_bytes())
    # The file-size limit kills it in the middle of a write, with no chance to clean up.
    dies = "import resource, signal\nsignal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    limits = (
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (2**16,) * 2)\n"
    )
    done = subprocess.run([sys.executable, "-c", f"{SAVING}{dies}{limits}large.save(sys.argv[1])", path])
    assert done.returncode == -signal.SIGXFSZ
    assert [draft.stat().st_size for draft in tmp_path.glob(".dxnb-*.tmp")] == [2**16]
    assert path.read_bytes() == SUITE.read_bytes()


@unix_only
def test_a_disk_that_fills_keeps_the_old_file_and_the_result(tmp_path):
    import resource

    (path := tmp_path / "run.dxnb").write_text("old")
    suite, usual = dxnb.load(SUITE), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, usual[1]))
    try:
        for write, target in ((suite.save, path), (suite.export, tmp_path / "findings")):
            with pytest.raises(dxnb.Error, match=r"cannot be written: File too large.*still in memory"):
                write(target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"run.dxnb": "old"}
    suite.save(path)
    assert_same_suite(dxnb.load(path), suite)


def test_a_first_interrupt_waits_and_a_second_does_not():
    done = []

    def interrupted(times):
        with DeferInterrupt():
            for _ in range(times):
                signal.raise_signal(signal.SIGINT)
            done.append(times)

    for times in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            interrupted(times)
    assert (done, signal.getsignal(signal.SIGINT)) == ([1], signal.default_int_handler)


def interrupt(work, at):
    """A real SIGINT, as dxnb's code enters or leaves a function for the `at`th time. Gives how often it did."""
    count, package = 0, str(Path(dxnb.__file__).parent)

    def hear(frame, event, _):
        nonlocal count
        code = frame.f_code
        may_be_finalising = code.co_flags & inspect.CO_GENERATOR or code.co_name == "_empty"  # It would be swallowed.
        if event in ("call", "c_return") and code.co_filename.startswith(package) and not may_be_finalising:
            count += 1
            if count == at:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(hear)
    try:
        work()
    except KeyboardInterrupt:
        return None
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("tool", ["profile", "cover", "explore", "excite", "monitor"])
def test_interrupts_at_random_moments_leave_the_model_as_it_was(tool, x):
    is_stateful = tool in ("profile", "cover")
    middle = [layers.Reshape((2, 2)), layers.SimpleRNN(3, stateful=True, unroll=True)] if is_stateful else []
    model = keras.Sequential([keras.Input((4,), 4 if is_stateful else None), *middle, layers.Dense(3, "softmax")])
    x, y, monitors = x[:8], np.argmax(model(x[:4]), 1).repeat(2), []

    def monitored():
        monitors.append(dxnb.monitor(model, criteria="nc"))
        model.predict_on_batch(x)

    work = {
        "profile": lambda: dxnb.profile(model, x),
        "cover": lambda: dxnb.cover(model, x, criteria="nc"),
        "explore": lambda: dxnb.explore(model, x, y, steps=1, shrink=False),
        "excite": lambda: dxnb.excite(model, x, y, perturbed=x + 0.1),
        "monitor": monitored,
    }[tool]

    def run(at):
        count = interrupt(work, at)
        while monitors:
            monitors.pop()._watch.detach(quietly=True)
        return count

    def state():
        variables = [*model.variables, *(middle[1].states if middle else ())]
        return attributes(model), [variable.numpy().tolist() for variable in variables]

    run(0)
    before, n_moments = state(), run(0)
    outcomes = []
    for at in random.Random(0).sample(range(1, n_moments), 8 if tool in ("explore", "monitor") else 40):
        outcomes.append(run(at))
        assert state() == before, at
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert outcomes.count(None) > len(outcomes) / 2
    with dxnb.monitor(model) as monitor:
        model(x[:4])
    assert monitor.coverage.n_inputs == 4


class Hungry(layers.Layer):
    """It runs out of memory whenever it gets more than `most` rows. oneDNN's allocator would take 10 s to say so."""

    def __init__(self, most):
        super().__init__()
        self.most = tf.Variable(most, dtype=tf.int64, trainable=False)

    def call(self, x):
        size = tf.where(tf.shape(x, tf.int64)[0] > self.most, np.int64(2**48), np.int64(1))
        return x + 0 * tf.reshape(self.allocated(size), [])

    def allocated(self, size):
        return tf.numpy_function(lambda size: np.ones(size, np.float32).sum(), [size], tf.float32)


class HungryOnTheDevice(Hungry):
    def allocated(self, size):
        return tf.reduce_sum(tf.random.stateless_uniform([size], [0, 0]))


def test_one_input_that_tensorflows_allocator_refuses(x):
    model = keras.Sequential([keras.Input((4,)), hungry := HungryOnTheDevice(99), layers.Dense(3)])
    dxnb.cover(model, x)
    hungry.most.assign(0)
    with pytest.raises(dxnb.Error, match="One input alone runs out of memory"):
        dxnb.cover(model, x[:1])


def test_a_batch_that_runs_out_of_memory_is_halved(x):
    hungry = Hungry(99)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(5, "relu"), hungry, layers.Dense(3, "softmax")])
    y = np.argmax(model(x), 1)
    uses = [
        lambda **size: dxnb.profile(model, x, **size),
        lambda **size: dxnb.cover(model, x, **size),
        lambda **size: dxnb.explore(model, x, y, steps=5, **size),
        lambda **size: dxnb.excite(model, x, y, eps=0.1, layers=model.layers[0].name, **size),
    ]
    expected = [use(batch_size=10) for use in uses]
    hungry.most.assign(10)
    with pytest.warns(dxnb.Warning, match=r"ran out of memory.*halved") as caught:
        profile, coverage, suite, excitation = (use() for use in uses)
    assert "batch_size=10 " in str(caught[0].message)
    assert (profile.n_inputs, profile._fingerprint) == (40, expected[0]._fingerprint)
    assert coverage.n_inputs == 40
    assert_same_hits(coverage, expected[1])
    assert len(suite)
    np.testing.assert_allclose(suite.inputs, expected[2].inputs, atol=1e-4)
    np.testing.assert_allclose(excitation._figures.values, expected[3]._figures.values, atol=1e-5)
    hungry.most.assign(0)
    with pytest.raises(dxnb.Error, match="One input alone runs out of memory"):
        dxnb.cover(model, x)


def test_the_other_passes_are_halved_too(x):
    hungry = Hungry(999)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(5, "relu"), hungry, layers.Dense(3, "softmax")])
    y, first = np.argmax(model(x), 1), model.layers[0].name
    uses = [
        lambda: dxnb.prioritize(model, x),
        lambda: dxnb.reset_neurons(model, x, x + 0.5, {first: x[:, [0, 1, 2, 3, 0]] > 0}),
        lambda: dxnb.robustness(model, x[:4], y[:4], steps=1, clever=2).clever,
        lambda: dxnb.sense(model, x[:12], y[:12], method="swarm", particles=4, steps=2, eps=1, layers=first).inputs,
    ]
    expected = [use() for use in uses]
    hungry.most.assign(10)
    for use, whole in zip(uses, expected, strict=True):
        with pytest.warns(dxnb.Warning, match="ran out of memory"):
            np.testing.assert_allclose(use(), whole, atol=1e-4)
        assert whole.any()


def test_looking_up_a_neuron_halves_its_batches_in_silence(x):
    hungry = Hungry(99)
    model = keras.Sequential([keras.Input((4,)), layers.Rescaling(1.0), hungry, layers.Dense(3)])
    coverage = dxnb.cover(model, x)
    hungry.most.assign(10)
    shown = neuron_details.strongest_inputs(coverage, len(coverage.layers) - 1, 2, model, x, "", None)["inputs"]
    assert [it["label"] for it in shown] == [f"#{row}" for row in np.argsort(-(x @ model.get_weights()[-2])[:, 2])[:6]]


def test_advice_names_only_what_the_caller_can_pass(x, y):
    hungry = Hungry(999)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(5, "relu", name="a"), hungry, layers.Dense(3, "softmax")])
    endless, y = tf.data.Dataset.from_tensor_slices(x).batch(10).repeat(), np.argmax(model(x), 1)
    with pytest.raises(dxnb.Error, match=r"^benign is an endless dataset. Pass its .take\(100\), say.$"):
        dxnb.gauge(model, x, y, benign=endless, sets={"mine": x}, criteria="nc")
    hungry.most.assign(10)
    with pytest.warns(dxnb.Warning, match=r"so it was halved.$"):
        dxnb.sense(model, x[:4], y[:4], method="swarm", particles=8, steps=1, eps=1, layers="a")


def test_a_search_goes_on_from_its_checkpoint(lenets, digits, tmp_path, monkeypatch):
    path, x = tmp_path / "search.dxnb", digits.x_test[:12]
    options = {"constraint": dxnb.Blackout(6), "steps": 6, "batch_size": 4, "shrink": False}  # It draws at random.
    models = {name: lenets[name] for name in ("lenet1", "lenet4")}
    whole = dxnb.explore(models, x, **options)
    begun, refilled, left_by_a_crash = [], Loop._refilled, []

    def counting(loop, state):
        state = refilled(loop, state)
        begun.extend(state.index[state.n_steps == 0].tolist())
        if len(begun) > 8 and not left_by_a_crash:
            left_by_a_crash.append(path.read_bytes())
            raise KeyboardInterrupt
        return state

    monkeypatch.setattr(Loop, "_refilled", counting)
    monkeypatch.setattr(checkpoints, "_PAUSE", 0)
    monkeypatch.setattr(checkpoints, "_SLOWNESS", 0)
    with pytest.raises(dxnb.Interrupted) as caught:
        dxnb.explore(models, x, checkpoint=path, **options)
    assert_same_suite(dxnb.load(path), caught.value.partial)
    path.write_bytes(left_by_a_crash[0])
    waiting = np.flatnonzero(dxnb.load(path).outcomes == "unfinished").tolist()
    assert 0 < len(waiting) < 12
    assert len(dxnb.load(path))

    for still_to_do in (waiting, []):
        begun.clear()
        assert_same_suite(dxnb.explore(models, x, checkpoint=path, **options), whole)
        assert begun[4:] == still_to_do  # After the first batch, on which the arguments are tried.
    saved = path.read_bytes()
    for other, differs in [((models, x[::-1]), "seeds"), ((dict(reversed(models.items())), x), "models")]:
        with pytest.raises(dxnb.Error, match=f"another search, which differs in: {differs}"):
            dxnb.explore(*other, checkpoint=path, **options)
    assert path.read_bytes() == saved


def test_attaching_and_detaching_leaves_no_graph_or_variable_behind(x):
    """benchmarks.memory does it 200 times, and weighs the process."""
    model, left = mlp(), []
    for _ in range(4):
        with dxnb.monitor(model) as monitor:
            model.predict_on_batch(x)
            left += map(
                weakref.ref, (monitor._watch._recorder.accumulator.variables[0]["lowest"], model.predict_function)
            )
    del monitor
    for _ in range(3):
        gc.collect()
    assert [reference() is None for reference in left[:-2]] == [True] * 6  # TensorFlow holds its latest graph.
