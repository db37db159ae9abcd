"""On worker processes of this machine, each result is the one that a single process gives."""

import os
import signal

import dask.array
import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.cluster import shards
from tests.networks import assert_same_hits, assert_same_suite, layers, mlp


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_profile_and_cover_from_a_file_and_from_memory(client, lenet, digits, lenet_profile, tmp_path):
    np.save(tmp_path / "train.npy", digits.x_train)
    profile = dxnb.profile(lenet, np.load(tmp_path / "train.npy", mmap_mode="r"), client=client)
    assert (profile.n_inputs, profile._input_ranges) == (4000, lenet_profile._input_ranges)
    for name, values in lenet_profile._flat.items():
        np.testing.assert_allclose(profile._flat[name], values, rtol=1e-6 * (name in ("mean", "std")), err_msg=name)
    merged, whole = (dxnb.surprise(lenet, digits.x_test, profile=it) for it in (profile, lenet_profile))
    np.testing.assert_allclose(merged.scores, whole.scores, atol=1e-3)
    like = merged._cases[0].neighbours[0]
    np.testing.assert_array_equal(like.x, digits.x_train[like.index])
    options = {"profile": lenet_profile, "batch_size": 64, "layers": lambda layer: layer is not lenet.layers[1]}
    spread, alone = (dxnb.cover(lenet, digits.x_test, client=way, **options) for way in (client, None))
    assert_same_hits(spread | alone, alone)
    assert repr(spread) == repr(alone)
    assert spread._data.curve[:, 0].tolist() == [*range(0, 1000, 64), 1000]
    assert not any(client.run(lambda dask_worker: [name for name in dask_worker.plugins if "dxnb" in name]).values())


def test_shards_are_read_where_they_lie_and_the_model_is_made_once_on_each_worker(client, x, tmp_path):
    class Scaled(keras.Model):
        def __init__(self, factor):
            super().__init__()
            self.factor, self.out = factor, layers.Dense(3)

        def call(self, x):
            return self.out(x) * self.factor

        def get_config(self):
            return {"factor": 1.0}

    def build():
        with (tmp_path / "built").open("a") as file:
            print(os.getpid(), file=file)
        return Scaled(2.0)

    np.save(tmp_path / "first.npy", x[:10])
    model, future = Scaled(2.0), client.submit(np.copy, x[10:20])
    pieces = [tmp_path / "first.npy", future, lambda: tf.data.Dataset.from_tensors(x[20:30]), lambda: x[30:]]
    spread, alone = dxnb.cover(model, pieces, client=client, build=build), dxnb.cover(model, x, batch_size=10)
    assert repr(spread) == repr(alone)
    assert_same_hits(spread, alone)
    workers = (tmp_path / "built").read_text().split()
    assert len(workers) == len(set(workers) - {str(os.getpid())})
    with pytest.raises(dxnb.Error, match=r"gives other outputs.*Pass build="):
        dxnb.cover(model, x, client=client)


def test_a_dask_array_and_its_faults(client, x):
    model = mlp()
    assert_same_hits(
        dxnb.cover(model, dask.array.from_array(x, (15, 2)), client=client), dxnb.cover(model, x, batch_size=15)
    )
    for inputs, options, message in [
        ([lambda: x, lambda: 1 / 0], {"client": client}, "Reading a shard of x failed: ZeroDivisionError"),
        (iter([x]), {"client": client}, "client= needs shards"),
        (x, {"client": "tcp://127.0.0.1"}, "no Dask client"),
        (x, {"build": mlp}, "client=None"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.cover(model, inputs, **options)


def test_what_lies_in_files_travels_by_name(tmp_path):
    import cloudpickle

    pixels = np.random.default_rng(0).integers(256, size=(6, 64, 64), dtype=np.uint8)
    np.save(tmp_path / "all.npy", pixels)
    for at, picture in enumerate(pixels):
        Image.fromarray(picture).save(tmp_path / f"{at}.png")
    mapped, folder = np.load(tmp_path / "all.npy", mmap_mode="r"), dxnb.read(tmp_path, scale=(0, 255), shape=(64, 64)).x
    for source, expected in [(mapped[1:], 3), (folder, 2)]:
        sent = cloudpickle.dumps(shards.portion(source, 2, 4))
        assert len(sent) < pixels[0].size
        np.testing.assert_array_equal(shards.opened(cloudpickle.loads(sent)), pixels[expected : expected + 2])
    np.testing.assert_array_equal(shards.opened(shards.portion(mapped[::2], 1, 3)), pixels[2::2])


def test_explore_with_a_checkpoint(client, lenets, digits, tmp_path):
    models = {name: lenets[name] for name in ("lenet1", "lenet4")}
    # One seed at a time, so that the batches are the same. Blackout draws at random, by each seed's place.
    options = {"constraint": dxnb.Blackout(6), "steps": 6, "batch_size": 1, "target": lenets["lenet1"]}
    alone = dxnb.explore(models, digits.x_test[:8], digits.y_test[:8], **options)
    assert 0 < len(alone) < 8
    for _ in range(2):
        spread = dxnb.explore(
            models, digits.x_test[:8], digits.y_test[:8], client=client, checkpoint=tmp_path / "so-far.dxnb", **options
        )
        assert_same_suite(spread, alone)


def test_a_worker_that_is_killed_midway_loses_nothing(client, x, tmp_path):
    def shard(at):
        def read():
            if at == 5 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return x[4 * at : 4 * at + 4]

        return read

    model = mlp()
    profile = dxnb.profile(model, x[:20])
    spread = dxnb.cover(model, list(map(shard, range(10))), profile=profile, client=client)
    assert ((tmp_path / "killed").exists(), spread.n_inputs) == (True, 40)
    assert_same_hits(spread, dxnb.cover(model, x, profile=profile, batch_size=4))
