"""The inspector on deep models, on suites, and in the details of a neuron."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook.inspector.blocks import block_names
from dxnb.notebook.inspector.shares import as_map
from tests.networks import layers, linear, mlp, rows
from tests.notebook.driving import open_inspector


def picture(portrait):
    return np.asarray(Image.open(io.BytesIO(portrait["png"]))).astype(int)


def test_a_deep_model_opens_on_the_sweep_and_refines_a_layer():
    x = own = keras.Input((1,))
    for number in range(13):
        own = layers.Rescaling(2.0 if number == 5 else 1.0, name=f"side{number}")(own)
    names = {"m": keras.Model(x, layers.Add(name="sum")([x, own])), "x": rows([1]), "moved": rows([2])}
    view, change = open_inspector("m x [3] --perturbed moved", **names)
    change("layer", 0)
    assert (view.scene["method"].startswith("From the sweep"), view.scene["canRefine"]) == (True, True)
    assert view.scene["lists"][0]["rows"][0]["text"] == "6"  # Two thirds of 3².
    scene = change("refine", True)
    assert (scene["lists"][0]["rows"][0]["text"], "method='path'" in scene["method"]) == ("4", True)
    assert change("layer", 1)["canRefine"]
    change("layer", 0)
    assert change("notch", 10)["canRefine"]
    assert view.scene["strip"]["moves"] == ["by 50% of its size"] * 14
    assert open_inspector("m x [3] --perturbed moved --method path --layers sum", **names)[0].scene["method"] == ""


def test_a_neuron_shows_where_it_looks_what_moved_it_and_crops():
    parts = [layers.Conv2D(1, 1, use_bias=False, name="copy"), layers.Cropping2D(((0, 10), (0, 0)))]
    model = keras.Sequential([keras.Input((20, 20, 1)), *parts, layers.GlobalAveragePooling2D(name="top")])
    model.set_weights([np.ones((1, 1, 1, 1))])
    x = np.zeros((3, 20, 20, 1), np.float32)
    x[0, [2, 17], 3], x[1, 10, 10], x[1, 9, 9] = 0.5, 1, 0.6
    moved = x.copy()
    moved[0, [4, 15], 12] = 1
    _, change = open_inspector("m x [0,0,0] --perturbed moved", m=model, x=x, moved=moved)
    looks, moves = map(picture, change("neuron", 1)["neuron"]["heat"])
    for drawn, expected in ((looks, [[2, 3]]), (moves, [[4, 12]])):  # The lower half is cut off before it.
        assert np.argwhere(drawn[..., 0] > drawn[..., 2] + 50).tolist() == expected
    crops = change("neuron", 0)["neuron"]["crops"]
    assert [card["input"] for card in crops] == [1, 0]
    assert np.argwhere(picture(crops[0])[..., 0]).tolist() == [[2, 2], [3, 3]]


def test_the_slider_makes_a_findings_cause_milder(lenet, digits):
    suite = dxnb.explore(lenet, digits.x_test[:8], digits.y_test[:8], constraint=dxnb.Conditions(rotate=60))
    view, change = open_inspector("m suite --layers fc2", m=lenet, suite=suite)
    angle = suite.causes[view.scene["input"]]["rotate"]
    assert f"The input is turned {abs(angle):g}°" in view.scene["story"]["sentence"]
    assert "°" in change("notch", 10)["pictures"][1]["caption"]
    halves = [
        dxnb.Conditions(rotate=60).apply(suite.seeds[view.scene["input"]], {"rotate": turn}, suite.domain)
        for turn in (np.floor(angle / 2), np.ceil(angle / 2))
    ]
    assert any(np.array_equal(view.inspection.look.played.perturbed[0], half) for half in halves)


def test_a_table_is_inspected_within_its_features():
    frame = pd.DataFrame({"city": ["Oslo", "Rome", "Rome", "Rome"], "age": [1.0, 2.0, 3.0, 4.0]})
    inputs = {"city": keras.Input((1,), dtype="string", name="city"), "age": keras.Input((1,), name="age")}
    lookup = layers.StringLookup(vocabulary=["Oslo", "Rome"], output_mode="one_hot", num_oov_indices=0)
    joined = layers.Concatenate()([lookup(inputs["city"]), inputs["age"]])
    model = keras.Model(inputs, linear([[0, 5], [0, -5], [0, 0.1]], [0, 0], "softmax")(joined))
    line = "m frame [1,0,0,0] --constraint Features(categorical=['city'],free=[])"
    view, change = open_inspector(line, m=model, frame=frame)
    assert view.scene["table"]["rows"] == [["city", "Oslo", "Rome", ""]]
    assert view.network["notches"] == (20, 20)
    captions = [portrait["caption"] for portrait in change("neuron", 1)["neuron"]["heat"]]
    assert captions == ["city = Oslo (100%)", "city = Rome (100%)"]
    assert view.still()[0]._repr_png_()


def test_a_sentence_shows_its_edit_and_the_words_that_a_neuron_reads():
    parts = [layers.TextVectorization(vocabulary=["good", "film"], output_sequence_length=4), layers.Embedding(4, 1)]
    head = [layers.GlobalAveragePooling1D(name="mean"), linear([[0, 8]], [1, 0], "softmax")]
    model = keras.Sequential([keras.Input((), dtype="string"), *parts, *head])
    parts[1].set_weights([rows([0], [0], [1], [0])])
    view, change = open_inspector("m ['good film'] [1] --constraint Conditions(drop=1)", m=model)
    assert ["good", ""] in view.scene["passage"]
    assert [portrait["caption"] for portrait in change("neuron", 1)["neuron"]["heat"]] == ["“good” (100%)"]
    assert view.still()[0]._repr_png_()


def test_a_search_without_findings_says_so():
    with pytest.raises(dxnb.Error, match="found nothing"):
        open_inspector(
            "m x [0] --constraint Ball(0.1) --domain Domain(0,1)", m=linear([[0, 1]], [9, 0], "softmax"), x=rows([0.5])
        )


def test_blocks_follow_the_names_or_else_the_kinds():
    def names(keys, kinds=None):
        groups = [SimpleNamespace(key=key, kind=kind) for key, kind in zip(keys, kinds or keys, strict=True)]
        return block_names(SimpleNamespace(groups=groups))

    parts = "1_conv", "1_bn", "2_conv", "2_bn", "add", "out"
    keys = [f"conv{stage}_block{block}_{part}" for stage in (2, 3) for block in (1, 2, 3) for part in parts]
    assert names(["conv1_conv", "conv1_bn", *keys])[1:9] == ["conv1", *["conv2_block1"] * 6, "conv2_block2"]
    assert names(keys[:24]) is None
    kinds = ["Conv2D", "ReLU", "Conv2D", "Add"] * 7
    assert names([f"{kind.lower()}_{at}" for at, kind in enumerate(kinds)], kinds)[3:5] == [
        "conv2d_0 to add_3",
        "conv2d_4 to add_7",
    ]


def test_a_move_from_all_zeros_and_a_small_rise_of_the_loss_are_told():
    model = keras.Sequential([keras.Input((1,)), layers.ReLU(name="first"), linear([[0, 1]], [0, 0], "softmax")])
    scene = open_inspector("m x [0] --perturbed moved", m=model, x=rows([0]), moved=rows([0.0002]))[0].scene
    assert scene["strip"]["caption"].startswith("The first layer's output moves from all 0")
    assert "rises from 0.6931 to 0.6932." in scene["story"]["sentence"]  # ln 2, and a half of 0.0002 more.


def test_a_folded_block_counts_its_excitable_neurons():
    layout = dxnb.cover(mlp(), np.ones((1, 4), np.float32))._data.layout
    marked, values = np.isin(np.arange(layout.size), [0, 1, layout.size - 1]), np.ones(layout.size)
    for blocks, figures in ((["one", "one"], ["3"]), (["one", "two"], ["2", "1"]), (None, [])):
        assert as_map(layout, values, marked, marked, blocks=blocks)["blockFigures"] == figures


def test_it_opens_on_a_layer_that_no_skip_connection_goes_past():
    x = keras.Input((1,))
    wide = layers.Dense(3, kernel_initializer="ones", name="wide")(x)
    joined = layers.Add(name="joined")([x, layers.Dense(1, kernel_initializer="ones", name="narrow")(wide)])
    model = keras.Model(x, layers.Dense(1, kernel_initializer="ones", name="out")(joined))
    view, _ = open_inspector("m x [4] --perturbed moved", m=model, x=rows([1]), moved=rows([2]))
    assert view.network["layers"][view.scene["layer"]]["key"] == "joined"  # "wide" carries three quarters.
