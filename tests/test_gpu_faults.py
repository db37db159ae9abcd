"""What would go wrong on a GPU, brought about on a CPU."""

import http.server
import os
import sys
import threading

import numpy as np
import pytest

import dxnb
from dxnb.backends.tensorflow import devices, nvidia
from dxnb.backends.tensorflow.errors import noticing_full_memory
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core import checks, progress
from dxnb.model import batch_splitter
from dxnb.zoo.downloads import Source
from tests.networks import assert_same_suite, classes, layers, mlp


def test_what_xla_cannot_compile_runs_without_it():
    def resizing(jit_compile):
        keras.utils.set_random_seed(0)
        steps = layers.Resizing(3, 3, interpolation="nearest"), layers.Flatten(), layers.Dense(3, "softmax")
        model = keras.Sequential([keras.Input((6, 6, 1)), *steps], name="resizing")
        model.jit_compile = jit_compile
        return model

    x = np.random.default_rng(0).random((8, 6, 6, 1), np.float32)
    y = classes([plain := resizing(False)], x)[:, 0]
    model = resizing(True)
    with pytest.warns(dxnb.Warning, match="XLA cannot compile part of the work on model 'resizing'") as caught:
        suite = dxnb.explore(model, x, y)
    assert len(caught) == 1
    assert_same_suite(suite, dxnb.explore(plain, x, y))
    np.testing.assert_allclose(dxnb.excite(model, x, y).loss_change, dxnb.excite(plain, x, y).loss_change, rtol=1e-4)


def test_an_oracle_that_xla_cannot_compile(x):
    def oracle(outputs, labels):
        return tf.strings.as_string(tf.argmax(outputs[0], 1)) != tf.strings.as_string(labels)

    model = mlp(jit_compile=True)
    with pytest.warns(dxnb.Warning, match="XLA cannot compile"):
        suite = dxnb.explore(model, x, classes([model], x)[:, 0], oracle=oracle)
    assert (classes([model], suite.inputs)[:, 0] != suite.labels).all()


class TensorFloat32(layers.Dense):
    """With `is_on`, it keeps ten bits of each factor."""

    is_on = False

    def call(self, x):
        def rounded(part):
            return tf.cast(tf.cast(part, tf.float16), tf.float32) if self.is_on else part

        return rounded(x) @ rounded(self.kernel)


def test_a_cpus_profile_is_guarded_for_the_device_that_measures(x, monkeypatch):
    model = keras.Sequential([keras.Input((4,)), TensorFloat32(32)])
    profile = dxnb.profile(model, x)
    model.layers[0].is_on = True
    assert dxnb.cover(model, x, profile=profile)["nbc"] > 0.2
    monkeypatch.setattr(devices, "uses_tensor_float_32", lambda: True)
    assert dxnb.cover(model, x, profile=profile)["nbc"] == 0


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_a_t4_has_no_tensor_float_32(capability, expected, monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["gpu"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {"compute_capability": capability})
    assert (devices.name(), devices.uses_tensor_float_32()) == ("GPU", expected)


def test_a_failed_copy_to_the_device_halves_the_batch():
    def copy(start, size):
        with noticing_full_memory(size):
            if size > 2:
                raise tf.errors.InternalError(None, None, "Failed copying input tensor: Dst tensor is not initialized.")
        return size

    with pytest.warns(dxnb.Warning, match="halved"):
        assert batch_splitter.BatchSplitter().map(copy, 8) == [2, 2, 2, 2]
    with pytest.raises(tf.errors.InternalError), noticing_full_memory():
        raise tf.errors.InternalError(None, None, "Another fault")


@pytest.mark.skipif(os.name == "nt", reason="its stand-in for nvidia-smi is a shell script")
def test_a_gpu_that_tensorflow_cannot_use_is_named(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla T4 (UUID: GPU-1)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.warns(dxnb.Warning, match=r"runs on the CPU: this machine has a GPU \(Tesla T4\)"):
        nvidia.warn_of_unused_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    nvidia.warn_of_unused_gpu()  # A warning would fail the test.


@pytest.mark.parametrize(("platform", "quoted"), [("win32", '"C:\\my course"'), ("linux", "'C:\\my course'")])
def test_a_name_is_quoted_for_the_platforms_shell(platform, quoted, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert checks.quoted_for_shell("C:\\my course") == quoted


def test_a_download_of_unknown_length_shows_progress(cache, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"\1" * 2**18)

        def log_message(self, *_):
            pass

    steps = []
    monkeypatch.setattr(progress.Bar, "update", lambda _, count: steps.append(count))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(dxnb.Error, match="does not have the md5 sum"):
            Source("file.bin", f"http://127.0.0.1:{server.server_port}/", "md5:0").path()
    assert steps[:4] == [2**16] * 4
