import functools
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.coverage import history
from tests.networks import Subclassed, assert_same_hits, attributes, figures, layers, mirror, mlp, rows

MODES = {"graph": {"jit_compile": False}, "xla": {"jit_compile": True}, "eager": {"run_eagerly": True}}
WAYS = {
    "predict": lambda model, x, y: model.predict(x, batch_size=16, verbose=0),
    "evaluate": lambda model, x, y: model.evaluate(x, y, batch_size=16, verbose=0),
    "fit": lambda model, x, y: model.fit(x, y, batch_size=16, verbose=0),
    "predict_on_batch": lambda model, x, y: model.predict_on_batch(x),
    "test_on_batch": lambda model, x, y: model.test_on_batch(x, y),
    "train_on_batch": lambda model, x, y: model.train_on_batch(x, y),
    "call": lambda model, x, y: model(x),
    "tf.function": lambda model, x, y: tf.function(
        lambda x: model(x), jit_compile=bool(model.jit_compile), autograph=False
    )(x),
}


@pytest.mark.parametrize(
    "mode",
    [
        pytest.param(mode, id=name, marks=[pytest.mark.slow] * (name == "xla"))
        for name, mode in {**MODES, "steps": {"steps_per_execution": 2}}.items()
    ],
)
def test_every_way_of_calling_agrees_with_cover(x, y, mode):
    model = mlp()
    model.compile(keras.optimizers.SGD(0.0), "sparse_categorical_crossentropy", **mode)
    profile = dxnb.profile(model, x[:20])
    criteria = ["nc", dxnb.KMNC(7), "nbc", "snac", dxnb.TKNC(2), dxnb.TKNP(2)]
    expected = dxnb.cover(model, x, profile=profile, criteria=criteria)
    model.predict(x, verbose=0)  # Leaves a function that was traced without hooks.
    with dxnb.monitor(model, profile=profile, criteria=criteria) as monitor:
        for name, way in WAYS.items():
            monitor.reset()
            way(model, x, y)
            assert_same_hits(monitor.coverage, expected)
            assert (monitor.history[-1].label, monitor.history[-1].n_inputs) == (name, 40)


@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_predictions_gradients_and_training_are_bit_identical(x, y, mode):
    def work(model):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x) ** 2)
        gradients = tape.gradient(loss, model.trainable_weights)
        model.fit(x, y, epochs=2, batch_size=20, shuffle=False, verbose=0)
        return [*gradients, *model.get_weights(), model.predict(x, verbose=0)]

    expected = work(mlp(regularised=True, **mode))
    model = mlp(regularised=True, **mode)
    with dxnb.monitor(model):
        found = work(model)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_predictions_of_a_convolutional_model_are_bit_identical(lenet, digits, lenet_profile, lenet_coverage):
    expected = lenet.predict(digits.x_test, batch_size=256, verbose=0)
    with dxnb.monitor(lenet, profile=lenet_profile) as monitor:
        np.testing.assert_array_equal(lenet.predict(digits.x_test, batch_size=256, verbose=0), expected)
    assert figures(monitor.coverage | lenet_coverage) == figures(lenet_coverage)


def test_detaching_leaves_the_model_as_it_was_after_an_exception_too(x):
    model = mlp()
    model.predict(x, verbose=0)
    held, function = attributes(model), model.predict_function
    with pytest.raises(tf.errors.InvalidArgumentError), dxnb.monitor(model) as monitor:  # noqa: PT012
        model.predict(x, verbose=0)
        model.predict(x[:, :3], verbose=0)
    assert (attributes(model), model.predict_function) == (held, function)
    model.predict(x, verbose=0)
    assert (monitor.attached, monitor.coverage.n_inputs) == (False, 40)


def test_compiling_while_attached_is_not_undone(x, y):
    model = mlp()
    model.evaluate(x, y, verbose=0)
    with dxnb.monitor(model) as monitor:
        model.evaluate(x, y, verbose=0)
        model.compile(loss=lambda y, p: 0 * p[:, 0] + 7)
        assert model.evaluate(x, y, verbose=0) == 7
    assert (model.evaluate(x, y, verbose=0), monitor.coverage.n_inputs) == (7, 80)


def test_what_is_saved_or_exported_has_no_taps(x, tmp_path):
    model = mlp()
    model.export(tmp_path / "plain", verbose=False)
    with dxnb.monitor(model) as monitor:
        expected = model.predict(x, verbose=0)
        model.save(tmp_path / "model.keras")
        model.export(tmp_path / "tapped", verbose=False)
        tf.saved_model.save(model, tmp_path / "direct")
    loaded = keras.saving.load_model(tmp_path / "model.keras", compile=False)
    np.testing.assert_array_equal(loaded.predict(x, verbose=0), expected)
    plain, tapped = (tf.saved_model.load(tmp_path / name) for name in ("plain", "tapped"))
    assert len(tapped._all_variables) == len(plain._all_variables)
    assert all(b"TopKV2" not in (tmp_path / name / "saved_model.pb").read_bytes() for name in ("tapped", "direct"))
    assert monitor.coverage.n_inputs == 40


@pytest.mark.parametrize("first_to_go", [0, 1])
def test_two_monitors_share_a_model(x, first_to_go):
    model = mlp()
    held = attributes(model)
    monitors = [dxnb.monitor(model), dxnb.monitor(model, layers="out", criteria="tknc")]
    model.predict(x[:10], verbose=0)
    monitors[first_to_go].detach()
    model.predict(x[10:], verbose=0)
    monitors[1 - first_to_go].detach()
    assert_same_hits(monitors[0].coverage, dxnb.cover(model, x if first_to_go else x[:10]))
    assert [m.coverage.n_inputs for m in monitors] == ([40, 10] if first_to_go else [10, 40])
    assert attributes(model) == held


def test_only_the_models_own_calls_count(x):
    model = mlp()
    with dxnb.monitor(model) as monitor:
        keras.Model(model.inputs[0], model.layers[0].output).predict(x, verbose=0)
        outer = keras.Sequential([keras.Input((4,)), model])  # Calls it symbolically.
        dxnb.cover(model, x)
        dxnb.profile(outer, x)
        assert monitor.coverage.n_inputs == 0
        outer.predict(x[:7], verbose=0)
    assert monitor.coverage.n_inputs == 7


def test_a_function_traced_before_attaching_sees_nothing_and_the_monitor_says_so(x):
    model = mlp()
    early = tf.function(lambda x: model(x), autograph=False)
    early(x)
    with pytest.warns(dxnb.Warning, match="No inputs reached.*traced before attaching"), dxnb.monitor(model):
        early(x)


def test_a_function_traced_while_attached_works_afterwards_and_records_nothing(x):
    model = mlp()
    late = tf.function(lambda x: model(x), autograph=False)
    with dxnb.monitor(model) as monitor:
        expected = late(x)
    gc.collect()
    np.testing.assert_array_equal(late(x), expected)
    assert monitor.coverage.n_inputs == 40


def test_history_has_a_point_for_each_call_and_epoch_and_marks_training_and_new_weights(x, y):
    model = mlp(regularised=True)
    with dxnb.monitor(model, profile=dxnb.profile(model, x)) as monitor:
        model.predict(x, verbose=0)
        model.fit(x, y, 20, 2, 0, [keras.callbacks.TerminateOnNaN()], validation_data=(x[:5], y[:5]))
        model(x[:1])
    assert [(p.kind, p.label, p.n_inputs, p.training, p.weights_changed) for p in monitor.history] == [
        ("call", "predict", 40, False, False),
        ("epoch", "epoch 1", 85, True, True),
        ("epoch", "epoch 2", 130, True, True),
        ("call", "fit", 130, True, True),
        ("call", "call", 131, False, True),
    ]
    assert monitor.history[-1]["kmnc"] == monitor.coverage["kmnc"] > monitor.history[0]["kmnc"]
    assert "the profile no longer describes them" in monitor.coverage.notes[0]
    assert monitor.coverage.notes[1].startswith("80 inputs ran in training mode")


def test_a_result_speaks_of_the_weights_that_its_inputs_met(x):
    model, other = mlp(), mlp(seed=1)
    with dxnb.monitor(model) as monitor:
        model.set_weights(other.get_weights())  # Before the first input.
        model.predict(x, verbose=0)
        model.layers[0].bias.assign_add(np.eye(8)[3])  # After the last.
        assert (monitor.coverage | dxnb.cover(other, x)).notes == []
        model(x)
    assert [point.weights_changed for point in monitor.history] == [False, True]
    with pytest.raises(dxnb.Error, match="differ in weights"):
        monitor.coverage | dxnb.cover(model, x)


@pytest.mark.parametrize("make", [mlp, Subclassed])
def test_training_passes_can_be_left_out(x, y, make):
    model = make()
    model.compile("sgd", "sparse_categorical_crossentropy")
    with dxnb.monitor(model, training=False) as monitor:
        model.fit(x, y, validation_data=(x[:5], y[:5]), verbose=0)
        model(x, training=True)
    assert monitor.coverage.n_inputs == 5


def test_detach_and_reset_wait_for_the_end_of_a_call(x, y):
    model = mlp()
    held, seen = attributes(model), []
    staying, leaving = dxnb.monitor(model), dxnb.monitor(model)

    def meddle(batch, logs):
        staying.reset()
        leaving.detach()
        seen.append((staying.coverage.n_inputs, leaving.attached))

    model.fit(x, y, batch_size=20, verbose=0, callbacks=keras.callbacks.LambdaCallback(on_train_batch_begin=meddle))
    assert seen == [(0, True), (20, True)]
    assert (staying.coverage.n_inputs, leaving.coverage.n_inputs, leaving.attached) == (0, 40, False)
    staying.detach()
    assert attributes(model) == held


def test_attaching_during_a_fit_takes_effect_at_the_next_call(x, y):
    model, monitors = mlp(), []
    attach = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: epoch == 1 and monitors.append(dxnb.monitor(model))
    )
    model.fit(x, y, epochs=3, verbose=0, callbacks=[attach])
    model.fit(x[:9], y[:9], verbose=0)
    assert monitors[0].coverage.n_inputs == 9


def test_calls_from_four_threads_lose_no_input():
    model, x = mirror(40), np.eye(40, dtype=np.float32)
    with dxnb.monitor(model) as monitor:
        model.predict_on_batch(x[:1])

        def work(start):
            for row in range(start, 40, 4):
                (model.predict_on_batch if start % 2 else model)(x[row : row + 1])

        threads = [threading.Thread(target=work, args=[start]) for start in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (monitor.coverage.n_inputs, monitor.coverage["tknp"], monitor.coverage["nc"]) == (41, 40, 1)


def test_a_graph_run_by_four_threads_loses_no_input_of_two_monitors():
    slow, quick, x = mirror(200), mirror(200), np.eye(200, dtype=np.float32)
    own_section = tf.CriticalSection()

    @tf.function(autograph=False)
    def step(row):
        # The second call is ready first. Were it to take the lock then, it would wait for the first for ever.
        late = functools.reduce(tf.matmul, [tf.eye(200) + 0 * row[0, 0]] * 9, row)
        return slow(late), quick(row), own_section.execute(lambda: quick(row), exclusive_resource_access=False)

    with dxnb.monitor(slow) as first, dxnb.monitor(quick) as second, ThreadPoolExecutor(4) as threads:
        list(threads.map(step.get_concrete_function(x[:1]), map(tf.constant, x[:, None])))
    for monitor, n_inputs in ((first, 200), (second, 400)):
        assert (monitor.coverage.n_inputs, monitor.coverage["tknp"], monitor.coverage["nc"]) == (n_inputs, 200, 1)


def test_nan_inputs_go_through_hit_nothing_and_are_reported(x):
    model = mlp()
    with dxnb.monitor(model, profile=dxnb.profile(model, x)) as monitor:
        model.predict(rows([1, np.nan, 0, 0], [np.inf, 0, 0, 0]), verbose=0)
    assert set(figures(monitor.coverage).values()) == {0}
    assert monitor.coverage.notes == ["2 inputs gave NaN or infinite values, which hit nothing."]


def test_inputs_on_another_scale_warn_once(lenet, digits, lenet_profile):
    with dxnb.monitor(lenet, profile=lenet_profile):
        with pytest.warns(dxnb.Warning, match="0 to 255, far from the 0 to 1"):
            lenet.predict(255 * digits.x_test[:9], verbose=0)
        lenet(255 * digits.x_test[:9])


def test_a_refused_monitor_leaves_nothing_behind(x):
    model = mlp()
    held = attributes(model)
    for options in [{"layers": "nope"}, {"profile": dxnb.profile(mirror(4), x)}, {"training": "no"}]:
        with pytest.raises(dxnb.Error):
            dxnb.monitor(model, **options)
        assert attributes(model) == held


def test_a_fault_found_at_the_first_call_is_raised_once(x):
    model = Subclassed()
    monitor = dxnb.monitor(model, profile=dxnb.profile(mirror(4), x))
    with pytest.raises(dxnb.Error, match="architecture differs"):
        model.predict(x, verbose=0)
    assert (model.predict(x, verbose=0).shape, monitor.attached) == ((40, 3), False)


def test_a_call_of_another_size_is_skipped_not_broken():
    model = keras.Sequential([keras.Input((None, 2)), layers.Dense(3)])
    with dxnb.monitor(model, neurons="element") as monitor:
        model(np.ones((1, 4, 2)))
        with pytest.warns(dxnb.Warning, match="skipped a call. x changed size"):
            assert model(np.ones((1, 5, 2))).shape == (1, 5, 3)
    assert (monitor.coverage.n_inputs, monitor.coverage.n_neurons) == (1, 12)


def test_a_long_history_stays_short(monkeypatch):
    monkeypatch.setattr(history, "LONGEST", 20)
    model = mirror(2)
    with dxnb.monitor(model) as monitor:
        for _ in range(100):
            model(rows([0, 1]))
    counts = [point.n_inputs for point in monitor.history]
    assert len(counts) < 20
    assert (counts[0], counts[-5:]) == (1, [96, 97, 98, 99, 100])


def test_small_batches_that_wait_are_counted_whenever_someone_looks(x):
    model, seen = mlp(jit_compile=False), []
    expected = dxnb.cover(model, x[:25], batch_size=1)

    class Looking(keras.callbacks.Callback):
        def on_predict_batch_end(self, batch, logs=None):
            if batch == 17:
                seen.append(monitor.coverage.n_inputs)
            if batch == 24:
                raise KeyboardInterrupt

    with dxnb.monitor(model) as monitor, pytest.raises(KeyboardInterrupt):
        model.predict(x, batch_size=1, callbacks=[Looking()], verbose=0)
    assert (seen, monitor.coverage.n_inputs) == ([18], 25)
    assert_same_hits(monitor.coverage, expected)
