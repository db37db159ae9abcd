import shutil
from pathlib import Path

import numpy as np
import pytest

import dxnb
from tests.networks import assert_same_hits, layers, mlp

DATA = Path(__file__).parents[1] / "data"


def test_a_keras_2_file_loads_with_the_outputs_that_keras_2_gave(tmp_path):
    path = Path(shutil.copy(DATA / "keras2.h5", tmp_path / "Old Model.H5"))
    profile = dxnb.profile(path, np.arange(9.0).reshape(1, 3, 3, 1))
    np.testing.assert_allclose(profile.mean["head/out"], np.loadtxt(DATA / "keras2.txt"), rtol=1e-4, atol=1e-7)
    assert path.read_bytes() == (DATA / "keras2.h5").read_bytes()


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_keras_3_file_loads(tmp_path, x, name):
    mlp().save(tmp_path / name)
    assert_same_hits(dxnb.cover(str(tmp_path / name), x), dxnb.cover(mlp(), x))


def test_a_renamed_or_unzipped_keras_file_loads(tmp_path, x):
    mlp().save(tmp_path / "model.keras")
    for name in ("MODEL (1).KERAS", "model.keras.zip"):
        shutil.copy(tmp_path / "model.keras", tmp_path / name)
    for name in ("unzipped", "unzipped.keras"):
        shutil.unpack_archive(tmp_path / "model.keras", tmp_path / name, "zip")
    expected = dxnb.cover(mlp(), x)
    for path in tmp_path.iterdir():
        assert_same_hits(dxnb.cover(path, x), expected)


def test_files_that_hold_no_model(tmp_path, x):
    mlp().save_weights(tmp_path / "only.weights.h5")
    (tmp_path / "cut.h5").write_bytes((DATA / "keras2.h5").read_bytes()[:5000])
    (tmp_path / "text.keras").write_text("hello")
    (tmp_path / "lfs.h5").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "exported").mkdir()
    (tmp_path / "exported/saved_model.pb").touch()
    shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "exported")
    for name, message in [
        ("only.weights.h5", "weights but no architecture"),
        ("cut.h5", "cut short.*truncated"),
        ("text.keras", "neither a .keras nor an .h5"),
        ("absent.keras", "No such file"),
        ("lfs.h5", "git lfs pull"),
        ("exported", "is a SavedModel"),
        ("packed.zip", "not a Keras model.*unpack"),
        (".", "folder that holds no model"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.cover(tmp_path / name, x)


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_code_in_a_file_is_not_run(tmp_path, x, name):
    model = mlp()
    model.add(layers.Lambda(lambda x: x + 1))
    model.save(tmp_path / name)
    with pytest.raises(dxnb.Error, match=r"cannot be loaded.*Lambda"):
        dxnb.cover(tmp_path / name, x)


@pytest.mark.parametrize(
    ("module", "message"),
    [("flax.linen.module", "Flax.*set_weights"), ("tf_keras.src.engine.training", r"Keras 2.*model\.h5")],
)
def test_other_frameworks_are_named_with_the_way_over(x, module, message):
    foreign = type("Net", (type("Base", (), {"__module__": module}),), {})()
    for use in (dxnb.monitor, lambda model: dxnb.cover(model, x)):
        with pytest.raises(dxnb.Error, match=message):
            use(foreign)


def test_swapped_arguments(x):
    with pytest.raises(dxnb.Error, match=r"model=<array of shape \(40, 4\)> is not a Keras model"):
        dxnb.cover(x, mlp())
