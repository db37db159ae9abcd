import random
import shutil

import numpy as np
import pytest

import dxnb
from dxnb.cli.command import main
from dxnb.zoo import recipes
from dxnb.zoo.cache import find


def test_a_class_shares_what_the_teacher_fetched(real_data, cache, tmp_path, monkeypatch, capsys):
    cache.mkdir()
    with np.load(real_data / "drebin215.npz") as raw:
        np.savez(cache / "drebin215.npz", **{key: part[:: 1 + 19 * (len(part) > 215)] for key, part in raw.items()})
    folder, state = tmp_path / "our class", random.getstate()
    assert main(["fetch", "drebin", "--only", "drebin2", "--to", str(folder)]) == 0
    assert capsys.readouterr().out.endswith(f"set DXNB_DATA='{folder}'\n")
    again, other = (dxnb.zoo.models("drebin", only="drebin2", seed=seed)["drebin2"] for seed in (0, 1))
    assert random.getstate() == state

    shutil.rmtree(cache)
    monkeypatch.setenv("DXNB_DATA", str(folder))
    monkeypatch.setattr(recipes, "train", lambda *_: pytest.fail("It was trained again."))
    data, model = dxnb.zoo.data("drebin"), dxnb.zoo.models("drebin", only="drebin2")["drebin2"]
    assert not cache.exists()
    assert np.mean(np.argmax(model(data.x_test), 1) == data.y_test) > 0.85
    np.testing.assert_allclose(model(data.x_test), again(data.x_test), atol=1e-3)
    assert not np.allclose(model(data.x_test), other(data.x_test), atol=1e-2)
    np.savez(next(folder.glob("models/*")), *(weight * np.nan for weight in model.get_weights()))
    with pytest.raises(dxnb.Error, match=r"not hold sound weights.*unset DXNB_DATA"):
        dxnb.zoo.models("drebin", only="drebin2")


def test_it_makes_the_folder_that_is_already_named(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("SHARE", str(tmp_path))
    monkeypatch.setenv("DXNB_DATA", '"$SHARE/new"')
    assert main(["fetch", "digits", "--to", str(tmp_path / "new")]) == 0
    assert find("mnist.npz") is None


def test_a_refusal_is_one_line(cache, capsys):
    assert main(["fetch", "pdf", "--only", "vgg16"]) == 2
    assert capsys.readouterr().err == "dxnb: --only='vgg16' is unknown. Pass 'pdf1' or 'pdf2' or 'pdf3'.\n"
