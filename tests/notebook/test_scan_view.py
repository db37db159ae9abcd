"""`%dnn_scan`: its cards, the views that they open, and the code that opens the same."""

import numpy as np
import pandas as pd
import pytest
from IPython.core.error import UsageError

import dxnb
from dxnb.audit.problem import QUESTIONS, Problem
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.notebook.scan.magic import scanner_of
from dxnb.notebook.server.views import view_of
from dxnb.notebook.session import Session
from dxnb.notebook.widgets.scan import ScanView
from tests.networks import layers, linear
from tests.notebook.driving import clicker


def scanned(shell, line, **names):
    """The view, and the scene that it had before each check."""
    shell.push(names)
    scanner, scenes = scanner_of(line, shell.user_ns), []
    view = ScanView(scanner.result(), scanner, Session.of(shell), lambda: None)

    def show(_):
        view.show(scanner.result(), scanner.waiting)
        scenes.append(view.scene)

    scanner.run(show)
    assert view.error == ""
    return view, scenes


def opened_twice(shell, view, card, name):
    """The view that a click opens, and what its code gives in a cell."""
    clicker(view)("open", problem=card, view=name)
    assert (view.error, getattr(view.below, "error", "")) == ("", "")
    magic, line = view.opened["code"].removeprefix("%").split(maxsplit=1)
    return view.below, shell.run_line_magic(magic, line)


def test_cards_arrive_one_by_one_and_open_each_view(shell, lenet, digits, tmp_path):
    skip = "shortcut,leak,wrong_labels,gap,weak_slice,drift,overconfident,dead_neurons"
    line = f"net xs[:150] ys[:150] --conditions Conditions(rotate=60) --baseline net --skip {skip}"
    view, scenes = scanned(shell, line, net=lenet, xs=digits.x_test, ys=digits.y_test)
    assert [scene["progress"] and scene["progress"]["done"] for scene in scenes] == [0, 1, None]
    assert (scenes[0]["problems"], scenes[0]["views"]) == ([], {})
    (card,), (problem,) = view.scene["problems"], view._scan.problems
    assert (card["name"], view.scene["level"], len(view.scene["sound"])) == ("fragile", "serious", 1)
    before, after = (row["inputs"] for row in card["rows"])
    assert [it["name"] for it in after] == [f"Test {place}" for place in problem.index[:6]]
    assert [it["isWrong"] for it in (before[0], after[0])] == [False, True]
    assert after[0]["png"].startswith(b"\x89PNG")
    assert view.scene["views"] == {"0": ["stepper", "inspector", "coverage"]}

    first = digits.x_test[problem.index[:20]]
    stepper, search = opened_twice(shell, view, 0, "stepper")
    np.testing.assert_array_equal([stepper._search.inputs, search.inputs], [first, first])
    assert shell.user_ns["dxnb_search"] is stepper._search
    coverage, again = opened_twice(shell, view, 0, "coverage")
    assert (stepper.comm, again.n_inputs, coverage._coverage["nc"]) == (None, 20, dxnb.cover(lenet, first)["nc"])
    inspector, excitation = opened_twice(shell, view, 0, "inspector")
    np.testing.assert_allclose(inspector.inspection.excitation.loss_change, excitation.loss_change, rtol=1e-4)

    view._scan.save(tmp_path / "scan.dxnb")
    assert view_of(dxnb.load(tmp_path / "scan.dxnb"), {})["problems"] == view.scene["problems"]


def other_inputs(x, y):
    """Lines for other kinds of input, with the views that each can open."""
    frame = pd.DataFrame({"city": ["Oslo", "Rome"] * 20, "age": x[:, 0]})
    inputs = {"city": keras.Input((1,), dtype="string", name="city"), "age": keras.Input((1,), name="age")}
    lookup = layers.StringLookup(vocabulary=["Oslo", "Rome"], output_mode="one_hot", num_oov_indices=0)
    joined = layers.Concatenate()([lookup(inputs["city"]), inputs["age"]])
    by_city = keras.Model(inputs, linear([[0, 5], [0, -5], [0, 0.1]], [0, 0], "softmax")(joined))
    parts = [layers.TextVectorization(vocabulary=["good", "film"], output_sequence_length=4), layers.Embedding(4, 1)]
    head = [layers.GlobalAveragePooling1D(), linear([[0, 8]], [1, 0], "softmax")]
    reader = keras.Sequential([keras.Input((), dtype="string"), *parts, *head])
    parts[1].set_weights([np.array([[0], [0], [1], [0]])])
    names = {"frame": frame, "by_city": by_city, "reader": reader, "sum_of": linear([[1]] * 4, [0])}
    return names | {"batches": tf.data.Dataset.from_tensor_slices((x, y)).batch(8), "double": lambda rows: 2 * rows}


@pytest.mark.parametrize(
    ("line", "kind", "views"),
    [
        ("model batches", "leak", 3),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("model x", "dead_neurons", 3),
                ("model x y --train (x, y)", "gap", 3),
                ("model x y --preprocess double", "leak", 3),
                ("sum_of x x.sum(1)", "fragile", 3),
                ("by_city frame [1,0]*20", "leak", 3),
                ("in_torch x", "leak", 3),
                ("reader ['good film']*40 [1]*40 --conditions Conditions(drop=1)", "leak", 3),
                ("model.predict_on_batch x y", "leak", 0),
            ]
        ),
    ],
)
def test_every_view_that_is_offered_opens(shell, x, y, line, kind, views):
    shell.push(other_inputs(x, y))
    if "in_torch" in line:
        nn = pytest.importorskip("torch").nn
        shell.push({"in_torch": nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))})
    scanner = scanner_of(f"{line} --skip {','.join(QUESTIONS)}", shell.user_ns)
    words = dict.fromkeys(["title", "summary", "advice", "code"], "")
    scanner._outcomes.problems.append(Problem(kind=kind, severity="notable", index=np.arange(30), **words))
    view = ScanView(scanner.result(), scanner, Session.of(shell), lambda: None)
    assert (view.error, len(view.scene["views"]["0"])) == ("", views)
    for name in view.scene["views"]["0"]:
        assert opened_twice(shell, view, 0, name)[1] is not None


def test_the_magic_returns_the_scan_and_writes_code_with_the_lines_names(shell, x, y):
    shell.push({"pair": (x, y)})
    names = [scanner_of(f"model x+0 y --train {it}", shell.user_ns).context.calls for it in ("x[:30], y[:30]", "pair")]
    assert [(it["x_test"], it["x_train"], it["y_train"]) for it in names] == [
        ("(x+0)", "x[:30]", "y[:30]"),
        ("(x+0)", "pair[0]", "pair[1]"),
    ]
    report = shell.run_line_magic("dnn_scan", "model x y --skip fragile")
    assert report.accuracy == (shell.user_ns["model"](x).numpy().argmax(1) == y).mean()
    assert "fragile" in report.skipped
    with pytest.raises(UsageError, match="Did you mean 'leak'"):
        shell.run_line_magic("dnn_scan", "model x y --skip leek")


def test_an_interrupt_keeps_the_cards_so_far(shell, monkeypatch):
    scanner, session = scanner_of("model x y", shell.user_ns), Session.of(shell)
    step, first = scanner.step, scanner.waiting[0]

    def interrupted_after_one():
        if scanner.waiting[0] != first:
            raise KeyboardInterrupt
        step()

    monkeypatch.setattr(scanner, "step", interrupted_after_one)
    with pytest.raises(dxnb.Interrupted) as caught:
        session.scan(scanner)
    scene = session._panels[-1][1]._view.scene
    assert (scene["progress"], caught.value.partial.complete) == (None, False)
    assert len(scene["sound"]) + len(scene["problems"]) == len(caught.value.partial.checked) == 1
    assert session.was_just_shown(caught.value.partial)
