"""`cover` and `profile`: what they take, what they refuse, and what they leave alone."""

import gc
import importlib
import weakref

import h5py
import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import Subclassed, assert_same_hits, attributes, layers, mirror, mlp, rows


class Pages(keras.utils.PyDataset):
    def __init__(self, x, n_batches):
        super().__init__()
        self.x, self.n_batches = x, n_batches

    @property
    def num_batches(self):
        return self.n_batches

    def __getitem__(self, index):
        return self.x[index % 4 * 10 :][:10], np.zeros(10)


def test_every_form_of_input_gives_the_same_result(x, y, tmp_path):
    model = mirror(4)
    profile = dxnb.profile(model, x)
    expected = dxnb.cover(model, x, profile=profile)
    np.save(tmp_path / "x.npy", x)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for form in [
            *(tf.constant(x), x.astype(np.float64), x.astype(">f4"), x.astype(object), x.tolist(), [x], x[..., None]),
            {model.inputs[0].name: x, "unused": y},
            np.load(tmp_path / "x.npy", mmap_mode="r"),
            file.create_dataset("x", data=x),
            tf.data.Dataset.from_tensor_slices(x).batch(7),
            tf.data.Dataset.from_tensor_slices((x, y)).batch(64),
            Pages(x, 4),
            (x[start : start + 10] for start in range(0, 50, 10)),
        ]:
            found = dxnb.cover(model, form, profile=profile, batch_size=16)
            assert found.n_inputs == 40
            assert_same_hits(found, expected)


def test_several_inputs_as_a_list_or_a_dict(x):
    b, a = keras.Input((4,), name="b"), keras.Input((2,), name="a")
    model = keras.Model([b, a], layers.Dense(3)(layers.Concatenate()([b, a])))
    profile = dxnb.profile(model, [100 * x, x[:, :2]])
    assert_same_hits(
        *(dxnb.cover(model, form, profile=profile) for form in ([100 * x, x[:, :2]], {"a": x[:, :2], "b": 100 * x}))
    )
    for form, message in [
        ({"b": x}, "Add 'a'"),
        (x, "holds 1 arrays.*takes 2"),
        ([x, x[:9, :2]], r"lengths, \[40, 9\]"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.cover(model, form)


@pytest.mark.parametrize(
    "endless", [lambda x: tf.data.Dataset.from_tensor_slices(x).batch(10).repeat(), lambda x: Pages(x, None)]
)
def test_an_endless_dataset_needs_max_batches(x, endless):
    with pytest.raises(dxnb.Error, match=r"endless.*max_batches"):
        dxnb.cover(mlp(), endless(x))
    assert dxnb.cover(mlp(), endless(x), max_batches=7).n_inputs == 70


def with_nan(x):
    x = x.copy()
    x[33, 2] = np.nan
    return x


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: {"x": x[:, :3]}, r"shape \(3,\).*takes \(4,\).*Reshape x to \(n, 4\)"),
        (lambda x: {"x": x[0]}, "needs a batch axis"),
        (lambda x: {"x": tf.data.Dataset.from_tensor_slices(x)}, r"\.batch\(n\)"),
        (lambda x: {"x": x.astype(str)}, "holds text.*takes float32"),
        (lambda x: {"x": x.astype(complex)}, "complex128"),
        (lambda x: {"x": np.full((2, 4), None)}, "no value in column 0, row 0"),
        (lambda x: {"x": np.full((2, 4), object())}, "neither all numbers nor all text"),
        (lambda x: {"x": [[1, 2], [3]]}, "different lengths"),
        (lambda x: {"x": x[:0]}, "holds no inputs"),
        (lambda x: {"x": iter([])}, "holds no inputs"),
        (lambda x: {"x": None}, "x=None is not a batch"),
        (lambda x: {"x": "x.npy"}, "x='x.npy' is not a batch"),
        (lambda x: {"x": (x, x[:, 0])}, "without labels"),
        (lambda x: {"x": with_nan(x), "batch_size": 8}, "nan in input 33"),
        (lambda x: {"batch_size": 0}, "batch_size=0"),
        (lambda x: {"neurons": "pixel"}, "neurons='pixel'.*'channel' or 'element'"),
        (lambda x: {"layers": ["hiden"]}, "Did you mean 'hidden'"),
        (lambda x: {"layers": []}, "selects nothing"),
        (lambda x: {"layers": lambda layer: layer.filters}, "failed on layer 'hidden'"),
        (lambda x: {"criteria": [dxnb.KMNC()]}, r"KMNC\(k=1000\).*profile=None"),
        (lambda x: {"criteria": "kmcn"}, "Did you mean 'kmnc'"),
        (lambda x: {"profile": x}, "is not a Profile"),
        (lambda x: {"profile": dxnb.profile(mirror(4), x)}, "architecture differs"),
        (lambda x: {"profile": dxnb.profile(mlp(), x), "neurons": "element"}, "the profile has 'channel'"),
        (lambda x: {"profile": dxnb.profile(mlp(), x, layers="out"), "layers": "hidden"}, "no ranges.*'hidden'"),
        (
            lambda x: {"profile": dxnb.profile(mlp(), x), "criteria": dxnb.KMNC(10**12)},
            "11 neurons would take 11,000.0 GB",
        ),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(x, arguments, message):
    model = mlp()
    earlier, held = dxnb.cover(model, x), attributes(model)
    with pytest.raises(dxnb.Error, match=message):
        dxnb.cover(model, **{"x": x, **arguments(x)})
    assert attributes(model) == held
    assert_same_hits(dxnb.cover(model, x), earlier)


def test_faults_that_only_running_shows(x):
    subclassed = Subclassed()
    subclassed(x)
    with pytest.raises(dxnb.Error, match=r"does not run through model.*expected axis -1"):
        dxnb.cover(subclassed, x[:, :3])
    tokens = keras.Sequential([keras.Input((2,), dtype="int32"), layers.Embedding(5, 3)])
    with pytest.raises(dxnb.Error, match=r"9 is not in \[0, 5\)"):
        dxnb.cover(tokens, np.array([[1, 9]]))
    with pytest.raises(dxnb.Error, match="holds fractions"):
        dxnb.cover(tokens, rows([0.5, 1]))


def test_a_profile_from_other_weights_warns(x):
    profile = dxnb.profile(mlp(seed=1), x)
    with pytest.warns(dxnb.Warning, match="other weights") as caught:
        assert dxnb.cover(mlp(), x, profile=profile).notes == ["The profile was made with other weights."]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("profiled", "given", "message"),
    [(1, 255, "0 to 255, far from the 0 to 1"), (255, 1, "0 to 1, far from the 0 to 255")],
)
def test_inputs_on_another_scale_warn(lenet, digits, profiled, given, message):
    profile = dxnb.profile(lenet, profiled * digits.x_train[:50])
    with pytest.warns(dxnb.Warning, match=message):
        dxnb.cover(lenet, given * digits.x_test[:50], profile=profile)


class CountsTraces(Subclassed):
    n_traces = 0

    def call(self, x):
        self.n_traces += 1
        return super().call(x)


def test_a_second_run_does_not_trace_again(x):
    model = CountsTraces()
    dxnb.cover(model, x[:32], profile=dxnb.profile(model, x), batch_size=16)
    n_traces = model.n_traces
    model.set_weights([2 * weight for weight in model.get_weights()])
    dxnb.cover(model, x[:23], profile=dxnb.profile(model, x[::2]), batch_size=5)
    assert model.n_traces == n_traces


def test_a_changed_model_is_traced_afresh():
    model = keras.Sequential([keras.Input((2,)), layers.Activation("relu", name="a")])
    assert dxnb.profile(model, rows([-1, 1])).low["a"].tolist() == [0, 1]
    model.layers[0].activation = keras.ops.abs
    assert dxnb.profile(model, rows([-1, 1])).low["a"].tolist() == [1, 1]
    model.add(layers.Dense(3))
    assert dxnb.profile(model, rows([-1, 1])).n_neurons == 5


def test_a_deleted_model_is_freed(x):
    model = mlp()
    cov = dxnb.cover(model, x, profile=dxnb.profile(model, x))
    monitor = dxnb.monitor(model)
    model.predict(x, verbose=0)
    gone = [weakref.ref(model), weakref.ref(model.layers[0])]
    del model
    gc.collect()
    gc.collect()
    assert [reference() for reference in gone] == [None, None]
    assert monitor.coverage.n_inputs == cov.n_inputs == 40


@pytest.mark.parametrize("measure", [dxnb.cover, dxnb.profile])
def test_an_interrupt_keeps_the_result_so_far(x, measure):
    def batches():
        yield from (x[:10], x[10:20])
        raise KeyboardInterrupt

    model = mlp()
    with pytest.raises(dxnb.Interrupted) as caught:
        measure(model, batches())
    partial = caught.value.partial
    assert (partial.n_inputs, partial.complete) == (20, False)
    assert repr(partial) == f"{measure(model, x[:20])!r}\nIncomplete: the run was interrupted."


def test_xla_gives_the_same_hits(x):
    plain, compiled = mirror(4), mirror(4)
    compiled.jit_compile = True
    x = np.round(x)  # Full of ties.
    criteria = ["nc", dxnb.KMNC(8), "nbc", dxnb.TKNC(2), dxnb.TKNP(2)]
    assert_same_hits(*(dxnb.cover(m, x, profile=dxnb.profile(m, x[:20]), criteria=criteria) for m in (plain, compiled)))


def test_a_script_that_imports_ipykernel_gets_no_progress_bar_in_its_output(x, monkeypatch, capsys):
    importlib.import_module("ipykernel")
    monkeypatch.setattr("dxnb.core.progress._QUIET_SECONDS", 0)
    dxnb.cover(mirror(4), x)
    assert capsys.readouterr().out == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    dxnb.cover(mirror(4), x)
    assert "Measuring" in capsys.readouterr().err


def test_dense_inputs_after_sparse_ones(x):
    model = Subclassed()
    assert_same_hits(dxnb.cover(model, tf.sparse.from_dense(x)), dxnb.cover(model, x))


def test_a_symbolic_input_and_a_dataset_that_fails():
    uneven = tf.data.Dataset.range(1, 3).map(lambda n: tf.ones([n])).batch(2)
    for inputs, message in [(keras.Input((2,)), "not a batch of inputs"), (uneven, "fails as it is read: Cannot")]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.cover(mirror(2), inputs)
