"""What can be shown about GPUs without one."""

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow import compile
from dxnb.backends.tensorflow.runtime import keras, tf
from tests import kernels
from tests.networks import assert_same_hits, layers, mlp

CRITERIA = ["nc", dxnb.KMNC(10), "nbc", "snac", dxnb.TKNC(2), dxnb.TKNP(2)]


def convnet(seed):
    keras.utils.set_random_seed(seed)
    steps = layers.Conv2D(3, 3, activation="relu"), layers.Flatten(), layers.Dense(3, "softmax")
    return keras.Sequential([keras.Input((6, 6, 1)), *steps])


@pytest.fixture(scope="module")
def hot():
    """Each graph that dxnb traces for its tools, with the arguments of its first call."""
    found, trace = {}, compile.trace

    def recording(function, *specs):
        graph = trace(function, *specs)
        return lambda *arguments: (found.setdefault(graph, arguments), graph(*arguments))[1]

    model, x = convnet(0), np.random.default_rng(0).integers(256, size=(8, 6, 6, 1)).astype(np.float32) / 255
    y = np.argmax(model(x), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compile, "trace", recording)
        dxnb.cover(model, x, profile=(profile := dxnb.profile(model, x)), criteria=CRITERIA)
        with dxnb.monitor(model, profile=profile, criteria=CRITERIA):
            model.predict(x, verbose=0)
            recording(tf.function(lambda batch: model(batch), autograph=False), tf.TensorSpec((None, 6, 6, 1)))(x)
        other = convnet(0)
        other.layers[-1].bias.assign([0.01, 0, 0])
        dxnb.explore([model, other], x, constraint="occlusion", steps=2, lambda2=0.1)
        for constraint in ("lighting", "blackout", "ball", dxnb.Ball(1.0, 2)):
            dxnb.explore(model, x, y, constraint=constraint, steps=2)
        dxnb.excite(model, x, y, layers=model.layers[0].name)
    # The probe runs once, on a few inputs, and carries a name as text.
    return {graph: arguments for graph, arguments in found.items() if "_probe" not in graph.graph.name}


@pytest.fixture
def registry():
    if not tf.test.is_built_with_cuda():
        pytest.skip("needs a build of TensorFlow with its GPU kernels, as on Linux for x86")


def test_the_walk_finds_what_a_gpu_would_stumble_on(registry):
    def stumbling(x):
        return tf.strings.as_string(x), tf.cast(x, tf.int32) + 1, tf.reshape(x, [tf.size(x) + 0])

    graph = tf.function(stumbling, autograph=False).get_concrete_function(tf.TensorSpec([None])).graph
    assert {"AsString(float32) has no GPU kernel", "AddV2(int32, int32) keeps its x on the host"} < kernels.faults(
        graph
    )
    assert not any("Reshape" in fault for fault in kernels.faults(graph))


def test_every_op_has_a_gpu_kernel_that_keeps_the_batch_on_the_device(registry, hot):
    assert len(hot) > 20
    assert {(graph.graph.name, fault) for graph in hot for fault in kernels.faults(graph.graph)} == set()


def test_every_graph_compiles_under_xla(hot):
    compiled = set()
    for graph, arguments in hot.items():
        # The curve's rare counts are never compiled. A monitor has no buffer and no lock of its own under XLA.
        if graph.graph.name not in ("_counts", "_measure", "<lambda>", *compiled):
            tf.function(graph, jit_compile=True, autograph=False)(*arguments)
            compiled |= {graph.graph.name} & {"_place"}  # Each constraint's is a part of its `_advance`.
    assert compiled


@pytest.mark.parametrize("is_monitored", [False, True])
def test_batches_copy_no_state_to_the_host(is_monitored, x, monkeypatch):
    model, read = mlp(), []
    profile, eager = dxnb.profile(model, x), type(tf.constant(0)).__base__
    to_numpy = eager._numpy
    monkeypatch.setattr(eager, "_numpy", lambda tensor: read.append(to_numpy(tensor)) or read[-1])
    many, marks = np.tile(x, (20, 1)), []

    def batches():
        for start in range(0, len(many), 4):
            marks.append(len(read))
            yield many[start : start + 4]

    if is_monitored:
        mark = keras.callbacks.LambdaCallback()
        mark.on_predict_batch_begin = lambda *_, **__: marks.append(len(read))
        with dxnb.monitor(model, profile=profile):
            model.predict(many, 4, verbose=0, callbacks=[mark])
    else:
        dxnb.cover(model, batches(), profile=profile)
    meanwhile = [np.asarray(part) for part in read[marks[1] : marks[-1]]]
    counts = [part for part in meanwhile if part.dtype == np.int64]
    # Ever more rarely: the curve's six counts, and each new pattern's hash once.
    assert 0 < len(counts) < len(marks) / 4
    assert sum(part.size for part in counts) <= len(many) + 6 * len(counts)
    assert {part.shape for part in meanwhile if part.dtype != np.int64} <= {(4, 3), ()}  # Keras's own predictions.


def test_two_mirrored_devices_give_what_one_does(x, y):
    single = mlp()
    profile = dxnb.profile(single, x[:20])
    x, y = x[:33], y[:33]  # The last batch leaves one replica with nothing.
    expected = dxnb.cover(single, x, profile=profile, criteria=CRITERIA)
    # Between two CPUs, the default all-reduce can hang a plain `fit` that has no monitor.
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
    assert strategy.num_replicas_in_sync == 2
    with strategy.scope():
        model = mlp()
        model.set_weights(single.get_weights())
        assert_same_hits(dxnb.cover(model, x, profile=profile, criteria=CRITERIA), expected)
    with dxnb.monitor(model, profile=profile, criteria=CRITERIA) as monitor:
        for use in (lambda: model.predict(x, 16, verbose=0), lambda: model.evaluate(x, y, 16, verbose=0)):
            monitor.reset()
            use()
            assert monitor.coverage.n_inputs == 33
            assert_same_hits(monitor.coverage, expected)
        model.fit(x[:32], y[:32], 16, verbose=0)
    assert (monitor.coverage.n_inputs, monitor.coverage._data.provenance.n_training) == (65, 32)
