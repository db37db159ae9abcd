"""What every back end must do. The expected values come from NumPy, or are worked out beside the test.

To hold a new back end to it, add a function to `NETWORKS` that builds the same network in its framework.
"""

import gc
import warnings
import weakref

import numpy as np
import pytest

import dxnb
from dxnb.backends import base
from dxnb.backends.namespace import FLAG_BLOCK, Namespace
from dxnb.core.errors import ModelError

FIRST = np.array([[1, -1, 0], [2, 1, -3]], np.float32)
SECOND = np.array([[1, 0], [0, 2], [-1, 1]], np.float32)
X = np.array([[1, 0], [0, 1], [-1, -1], [0.5, 2]], np.float32)
HIDDEN = np.maximum(X @ FIRST, 0)


def keras_network(request):
    """softmax(dropout(relu(x @ FIRST)) @ SECOND), whose layers are named "hidden" and "out"."""
    import keras

    hidden = keras.layers.Dense(3, "relu", use_bias=False, name="hidden")
    out = keras.layers.Dense(2, "softmax", use_bias=False, name="out")
    model = keras.Sequential([keras.Input((2,)), hidden, keras.layers.Dropout(0.5), out])
    model.set_weights([FIRST, SECOND])
    return model


def torch_network(request):
    """The same. Its dropout is left in training mode, and the layer after "hidden" overwrites that one's output."""
    device = request.getfixturevalue("device")
    import torch

    class Fused(torch.nn.Linear):
        def __init__(self, kernel, activation):
            super().__init__(*kernel.shape, bias=False)
            self.weight, self.activation = torch.nn.Parameter(torch.tensor(kernel)), activation

        def forward(self, x):
            return self.activation(x @ self.weight)

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.dropout = Fused(FIRST, torch.relu), torch.nn.Dropout(0.5)
            self.out = Fused(SECOND, lambda logits: logits.softmax(1))

        def forward(self, x):
            hidden = self.hidden(x)
            return self.out(self.dropout(hidden.mul_(2) / 2))

    return Network().to(device)


NETWORKS = {"tensorflow": keras_network, "torch": torch_network}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("framework", ["torch"] if metafunc.config.getoption("torch_device") else list(base._BACKENDS))


@pytest.fixture
def build(request, framework):
    return lambda: NETWORKS[framework](request)


@pytest.fixture
def model(build):
    return build()


@pytest.fixture
def adapter(model):
    return base.adapt(model)


@pytest.fixture
def backend(adapter):
    return adapter.backend


@pytest.fixture
def xp(backend):
    return backend.xp


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


class Recorder:
    """A hook that keeps each layer's output, and may replace one."""

    def __init__(self, replace=None):
        self.outputs, self.replace = [], replace

    def note(self, call):
        self.outputs.append((call.layer, call.output))
        if self.replace and len(self.outputs) == 1:
            call.output = self.replace(call.output)

    def finish(self):
        pass


class Counter:
    """A listener that counts the calls that it hears of."""

    n_calls = 0

    def begin(self, call):
        self.n_calls += 1

    def call_began(self, x):
        pass


def test_every_member_of_the_protocols_is_there(backend, adapter):
    for protocol, provider in ((Namespace, backend.xp), (base.Backend, backend), (base.ModelAdapter, adapter)):
        names = {*protocol.__annotations__, *(name for name in vars(protocol) if not name.startswith("_"))}
        assert [name for name in names if not hasattr(provider, name)] == []


def test_operations_agree_with_numpy(xp):
    values = np.array([[0.5, -0.25, 0.0], [-0.75, 0.125, 0.875]], np.float32)
    x, positive = xp.asarray(values), np.abs(values) + 1
    for name in ("abs", "atanh", "floor", "isfinite", "isnan", "round", "sign", "square", "tanh", "zeros_like"):
        np.testing.assert_allclose(xp.to_numpy(getattr(xp, name)(x)), getattr(np, name)(values), 1e-6, err_msg=name)
    for name in ("log", "sqrt"):
        np.testing.assert_allclose(
            xp.to_numpy(getattr(xp, name)(xp.asarray(positive))), getattr(np, name)(positive), 1e-6
        )
    for name in ("argmax", "argmin", "count_nonzero", "max", "mean", "min", "sort", "sum"):
        np.testing.assert_allclose(
            xp.to_numpy(getattr(xp, name)(x, 1)), getattr(np, name)(values, 1), 1e-6, err_msg=name
        )
    assert xp.to_numpy(xp.take_per_row(x, xp.asarray(np.array([2, 0])))).tolist() == [0, -0.75]
    assert xp.to_numpy(xp.divide_or_zero(xp.ones_like(x), x))[0].tolist() == [2, -4, 0]
    assert xp.to_numpy(base.xp.relu(x)).tolist() == np.maximum(values, 0).tolist()


def test_reductions_take_several_axes_or_none(xp):
    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 5
    x = xp.asarray(values)
    for name in ("max", "mean", "min", "sum"):
        for axes in ((1, 2), (0,), ()):
            expected = getattr(np, name)(values, axes, keepdims=True)
            np.testing.assert_allclose(xp.to_numpy(getattr(xp, name)(x, list(axes), keepdims=True)), expected, 1e-6)
    assert xp.to_numpy(xp.count_nonzero(x > 0, 2)).tolist() == [[0, 2, 4], [4, 4, 4]]


def test_indexing_and_joining_agree_with_numpy(xp):
    values, indices = np.arange(12, dtype=np.float32).reshape(3, 4), np.array([[2, 0], [1, 1], [0, 3]])
    x, at = xp.asarray(values), xp.asarray(indices)
    for ours, expected in (
        (xp.take(x, at, axis=1), values[:, indices]),
        (xp.take(values[0], at), values[0][indices]),
        (xp.take_per_row(x, at), np.take_along_axis(values, indices, 1)),
        (xp.pad(x, [[1, 0], [0, 2]]), np.pad(values, [[1, 0], [0, 2]])),
        (xp.split(x, 2, 1)[1], values[:, 2:]),
        (xp.repeat(x, 2, axis=0), values.repeat(2, 0)),
        (xp.tile(x, [1, 2]), np.tile(values, (1, 2))),
        (xp.one_hot(at[:, 1] - 1, 3), [[0, 0, 0], [1, 0, 0], [0, 0, 1]]),
        (xp.where(x > 5, values, -1.0), np.where(values > 5, values, -1)),
        (xp.window_mean(x[None, ..., None], (2, 3))[0, ..., 0], [[3, 4], [7, 8]]),
        (xp.resize_by_area(x[None, ..., None], (2, 2))[0, ..., 0], [[11 / 6, 23 / 6], [43 / 6, 55 / 6]]),
    ):
        np.testing.assert_allclose(xp.to_numpy(ours), expected, 1e-5)


def test_operators_take_numpy_and_never_work_in_place(xp):
    x = before = xp.asarray(X)
    x += X.astype(np.float64)
    assert xp.dtype_name(x) == "float32"
    np.testing.assert_array_equal(np.asarray(X - x[:, :1] * 2), X - 4 * X[:, :1])
    np.testing.assert_array_equal(np.asarray(before), X)


def test_at_a_tie_the_first_operand_of_maximum_has_the_whole_gradient(backend, xp):
    x = xp.asarray(X)
    gradient = backend.value_and_grad(lambda x: (xp.maximum(x, xp.zeros_like(x)) + xp.minimum(x, 1.0), None), x)[2]
    np.testing.assert_array_equal(xp.to_numpy(gradient), 1.0 * (X >= 0) + (X <= 1))


def test_work_on_no_tensor_stays_with_the_running_back_end(backend, xp):
    made = backend.compile(lambda x: base.xp.full([2], 1, "float32") + base.xp.relu(X[0]) + x[0])(X)
    assert backend.is_tensor(made)
    assert xp.to_numpy(made).tolist() == [3, 1]


def test_what_was_read_from_a_variable_keeps_its_values(backend, xp):
    before = xp.read(total := backend.variable(X))
    xp.assign_add(total, xp.asarray(X))
    assert (xp.to_numpy(before).tolist(), xp.to_numpy(total).tolist()) == (X.tolist(), (2 * X).tolist())


def test_top_k_gives_ties_to_the_lower_index(backend, xp):
    x = xp.asarray(np.array([[1, 3, 3, 3, 2], [-0.0, 0.0, -0.0, -1, 0.0]], np.float32))
    for top_k in (xp.top_k, backend.compile(xp.top_k)):
        assert xp.to_numpy(top_k(x, 3)[1]).tolist() == [[1, 2, 3], [0, 1, 2]]
    many = np.random.default_rng(0).choice(np.float32([-np.inf, -2, -1, 0, 1]), (8, 300))
    for k in (1, 280):
        expected = np.argsort(-many, 1, kind="stable")[:, :k]
        np.testing.assert_array_equal(xp.to_numpy(xp.top_k(xp.asarray(many), k)[1]), expected)


def test_a_tensor_does_not_share_memory_with_the_users_array(xp):
    values = np.zeros(1024, np.float32)
    x = xp.asarray(values)
    values += 1
    xp.to_numpy(x)[0] = 2
    assert not xp.to_numpy(x).any()


def test_variables_change_in_place_and_in_order(backend, xp):
    flags, total = backend.variable((2 * FLAG_BLOCK, "int8")), backend.variable(np.zeros((), np.int64))

    def update(indices):
        backend.in_order(lambda: xp.scatter(flags, indices, 1), lambda: xp.assign_add(total, xp.count_flags(flags)))

    run = backend.compile(update)
    run(np.array([0, 7, 7, FLAG_BLOCK]))  # Two flags, and one in the last block, which is not counted.
    run(np.array([9]))
    assert int(xp.to_numpy(total)) == 2 + 3


def test_a_batch_that_fails_is_not_counted(backend, xp):
    sums, total = backend.variable((3, "float32")), backend.variable(np.zeros((), np.int64))

    def update(x):
        backend.in_order(lambda: xp.assign(sums, xp.read(sums) + x), lambda: xp.assign_add(total, xp.length(x)))

    run = backend.compile(update)
    run(np.zeros(3, np.float32))
    with pytest.raises(ModelError):
        run(np.zeros(4, np.float32))
    assert int(xp.to_numpy(total)) == 3


def test_a_compiled_function_takes_nests_of_any_length(backend, xp):
    run = backend.compile(lambda rows: {"sum": rows["a"] + rows["b"][0]}, pad=True)
    for length in (1, 3, 8):
        a = np.arange(length, dtype=np.float32)
        assert xp.to_numpy(run({"a": a, "b": (2 * a,)})["sum"]).tolist() == (3 * a).tolist()


def test_compiling_never_swallows_an_error_of_dxnb(backend):
    def check(x):
        raise dxnb.Error("x= is wrong.")

    with pytest.raises(dxnb.Error, match=r"^x= is wrong\.$"):
        backend.compile(check)(X)


def test_a_function_that_reads_its_values_still_runs_and_warns_at_most_once(backend, xp):
    run = backend.compile(lambda x: x * float(np.asarray(x).max()))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [xp.to_numpy(run(X[:length])).tolist() for length in (1, 4)]
    assert results == [X[:1].tolist(), (2 * X).tolist()]
    assert [warning.category for warning in caught] in ([], [dxnb.Warning])


def test_gradients(backend, xp):
    x = xp.asarray(X)
    value, rest, gradient = backend.value_and_grad(lambda x: (xp.sum(x * x, 1), "rest"), x, cotangent=x[:, 0])
    np.testing.assert_allclose(xp.to_numpy(value), (X * X).sum(1))
    np.testing.assert_allclose(xp.to_numpy(gradient), 2 * X * X[:, :1])
    assert rest == "rest"
    assert backend.value_and_grad(lambda x: (xp.stop_gradient(x), None), x)[2] is None

    with backend.tape() as tape:
        tape.watch(x)
        squares = x * x
        cubes = squares * x
    np.testing.assert_allclose(xp.to_numpy(tape.gradient(squares, x)), 2 * X)
    np.testing.assert_allclose(xp.to_numpy(tape.gradient(cubes, x)), 3 * X * X)


def test_the_structure_is_in_running_order(adapter, xp):
    structure = adapter.structure(xp.asarray(X))
    shapes = {structure.leaves[output.position].key: output.shape for output in structure.outputs}
    assert [(key, shape) for key, shape in shapes.items() if key in ("hidden", "out")] == [
        ("hidden", (3,)),
        ("out", (2,)),
    ]


def test_forward_is_inference_and_a_hook_sees_each_output_as_it_was(adapter, xp):
    output = adapter.forward(xp.asarray(X), hook := Recorder())
    np.testing.assert_allclose(xp.to_numpy(output), softmax(HIDDEN @ SECOND), 1e-5)
    np.testing.assert_array_equal(xp.to_numpy(hook.outputs[0][1]), HIDDEN)


def test_a_hook_replaces_an_output_and_the_gradient_flows_through_that(adapter, backend, xp):
    def logits(weights):
        output = adapter.forward(xp.asarray(X), Recorder(lambda hidden: hidden * weights))
        return backend.logits(output, backend.ending(output))[:, 1], None

    mask = np.tile(np.float32([1, 0, 1]), (len(X), 1))
    value, _, gradient = backend.compile(lambda weights: backend.value_and_grad(logits, weights))(mask)
    np.testing.assert_allclose(xp.to_numpy(value), (HIDDEN * mask) @ SECOND[:, 1], 1e-6)
    np.testing.assert_allclose(xp.to_numpy(gradient), HIDDEN * SECOND[:, 1], 1e-6)


def test_a_listener_hears_the_users_calls_alone_and_only_while_attached(model, adapter, xp):
    attachment = adapter.attach(listener := Counter())
    attachment.start()
    model(xp.asarray(X))
    adapter.forward(xp.asarray(X))
    attachment.release()
    model(xp.asarray(X))
    assert listener.n_calls == 1


def test_weights_and_fingerprints(build, adapter):
    np.testing.assert_equal([np.asarray(weights) for weights in adapter.weights()], [FIRST, SECOND])
    assert base.adapt(twin := build()).architecture() == adapter.architecture()
    assert base.adapt(twin).broken_weight() is None


def test_an_adapter_does_not_keep_its_model_alive(build):
    adapter = base.adapt(model := build())
    adapter.forward(adapter.backend.xp.asarray(X))
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
