"""Gaps and drift as `%dnn_cover` shows and judges them."""

import io
import re

import numpy as np
import pytest
from IPython.core.error import UsageError
from PIL import Image

import dxnb
from dxnb.notebook import comparing
from dxnb.notebook.server import views
from dxnb.notebook.session import Session
from tests.networks import assert_same_hits, mlp
from tests.notebook.test_link import link, sent  # noqa: F401
from tests.notebook.test_magics import run

COLUMNS = ["age", "<b>debt</b>", "size", "rooms"]
N_FAR = 200  # The training set's last rows, which lie apart from the rest.


def cloud(count, seed, shift=0.0):
    rows = np.random.default_rng(seed).normal(size=(count, 4)).astype(np.float32)
    return rows + np.float32([0, shift, 0, 0])


@pytest.fixture(scope="module")
def names():
    """One model for all, so that it is traced once."""
    model, train = mlp(), np.concatenate([cloud(600, 0), cloud(N_FAR, 1, shift=12)])
    return {
        "model": model,
        "train": train,
        "profile": dxnb.profile(model, train),
        "lacking": cloud(400, 2),
        "whole": np.concatenate([cloud(300, 3), cloud(100, 4, shift=12)]),
        "foreign": 30 * cloud(100, 5),
        "domain": dxnb.Domain(-200, 200, names=COLUMNS),
        "batches": lambda x: ((x[at : at + 50], None) for at in range(0, len(x), 50)),
    }


@pytest.fixture
def shell(shell, names):
    shell.push(names)
    return shell


@pytest.fixture
def view_of(shell):
    """Runs a cell as a kernel with widgets would, and gives the latest view."""

    def view_of(cell):
        run(shell, cell)
        return Session.of(shell)._panels[-1][1]._view

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Session, "has_widgets", True)
        yield view_of


def test_the_gaps_come_first_and_the_coverage_is_returned(shell, names, capsys):
    cov = run(shell, "%dnn_cover model lacking --train train")
    assert_same_hits(cov, dxnb.cover(names["model"], names["lacking"], profile=names["profile"]))
    out, gaps = capsys.readouterr().out, shell.user_ns["dxnb_gaps"]
    assert out.index(gaps._title()) < out.index("These 400 inputs show no drift") < out.index("Coverage of mlp")
    assert (gaps.regions[0].train_index >= 600).mean() > 0.9


def test_iterators_give_what_arrays_give(shell):
    expected = run(shell, "%dnn_cover model lacking --train train --batch-size 50")
    gaps = shell.user_ns.pop("dxnb_gaps")
    assert_same_hits(run(shell, "%dnn_cover model batches(lacking) --train batches(train) --max-batches 16"), expected)
    again = shell.user_ns["dxnb_gaps"]
    assert (repr(again), again.regions[0].train_index.tolist()) == (repr(gaps), gaps.regions[0].train_index.tolist())


def test_a_long_iterator_is_sampled_from_end_to_end(shell, monkeypatch):
    monkeypatch.setattr(comparing, "_MOST_ROWS", 500)
    run(shell, "%dnn_cover model lacking --train batches(train)")
    gaps = shell.user_ns["dxnb_gaps"]
    assert gaps.regions  # Its first 500 rows hold none of the far ones.
    assert "random 500 of the 800 inputs" in gaps.notes[-1]


def test_a_used_up_iterator_is_named(shell):
    with pytest.raises(UsageError, match="iterator of the tests holds no inputs"):
        run(shell, "%dnn_cover model iter([]) --profile profile")


@pytest.mark.parametrize("failure", [MemoryError("no room"), dxnb.Error("no room")])
def test_a_failure_of_the_gaps_keeps_the_rest_and_fails_their_gate(shell, monkeypatch, capsys, failure):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr(comparing, "find_gaps", fail)
    assert run(shell, "%dnn_cover model whole --train train --fail-on drift").n_inputs == 400
    out = capsys.readouterr().out
    assert ("Could not look for gaps" in out, "show no drift" in out) == (True, True)
    with pytest.raises(UsageError, match=r"could not be looked for.*no room"):
        run(shell, "%dnn_cover model whole --train train --fail-on gap")


def test_an_interrupt_of_the_gaps_keeps_the_whole_coverage(shell, monkeypatch):
    def interrupt(*arguments, **options):
        raise dxnb.Interrupted(None)

    monkeypatch.setattr(comparing, "find_gaps", interrupt)
    with pytest.raises(dxnb.Interrupted):
        shell.run_line_magic("dnn_cover", "model whole --train train")
    assert (shell.user_ns["dxnb_partial"].n_inputs, shell.user_ns["dxnb_partial"].complete) == (400, True)


def test_sound_tests_pass_both_gates(shell):
    assert run(shell, "%dnn_cover model whole --train train --fail-on gap,drift").n_inputs == 400


@pytest.mark.filterwarnings("ignore::dxnb.Warning")  # The foreign inputs lie far outside the profiled ones.
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%dnn_cover model lacking --train train --fail-on drift --fail-on gap", "gaps? in 400 tests"),
        ("%dnn_cover model foreign --profile profile --fail-on drift --fail-under tknp=99", "too low.*drifted"),
        (
            "%%dnn_cover model --profile profile --fail-on drift\nmodel(foreign); model(whole);",
            "500 inputs have drift",
        ),
        ("%dnn_cover model --profile profile\nmodel(foreign)\n%dnn_cover --report --fail-on drift", "drifted"),
        ("%dnn_cover model\nmodel(foreign)\n%dnn_cover --report --fail-on drift", "not be tested.*--train"),
        ("%%dnn_cover model --profile profile --fail-on drift\npass", "not be tested"),
        ("%dnn_cover model whole --fail-on drift", "--train"),
        ("%dnn_cover model whole --profile profile --fail-on gap", "--train"),
        ("%dnn_cover model whole --train train --fail-on gapp", "Did you mean 'gap'"),
        ("%%dnn_cover model --train train --fail-on gap\npass", "both sets on the line"),
    ],
)
def test_fail_on(shell, cell, message):
    with pytest.raises(UsageError, match=message):
        run(shell, cell)


def test_the_view_shows_a_tables_gap_and_answers_the_pointer(shell, view_of, names):
    view = view_of("%dnn_cover model lacking --train train --domain domain --class-names ['ant', 'bee', 'cat']")
    first, points = view.gaps["regions"][0], np.frombuffer(view.gaps["points"], "<f8").reshape(-1, 4)
    assert all(COLUMNS[1] in text for text in [first["summary"], *(card["text"] for card in first["inputs"])])
    assert points[first["points"], 2:].tolist() == [[0, 0]] * len(first["points"])
    assert (view.drift["drifted"], view.drift["cases"]) == (False, [])

    test = int(np.flatnonzero(points[:, 2])[0])
    view._handle_custom_msg({"command": "point", "point": test}, [])
    assert re.fullmatch(r"Test \d+, class (ant|bee|cat)", view.pointed["description"])
    gaps, (still, text) = shell.user_ns["dxnb_gaps"], view.still()
    assert views.view_of(gaps, {"point": test})["pointed"] == view.pointed
    heights = [Image.open(io.BytesIO(it._repr_png_())).height for it in (still, gaps.plot(), view._coverage.plot())]
    assert (text.startswith(repr(gaps)), heights[0] > heights[1] + heights[2]) == (True, True)
    view._handle_custom_msg({"command": "point", "point": len(points)}, [])
    assert view.pointed["description"].startswith("Could not show")
    assert view_of("dxnb_gaps").scene["regions"] == view.gaps["regions"]


def test_inputs_that_cannot_be_drawn_leave_the_coverage_in_view(shell, view_of, monkeypatch):
    monkeypatch.setattr(dxnb.Gaps, "plot", lambda _: 1 / 0)
    with pytest.warns(dxnb.Warning, match="only the neurons"):
        assert view_of("%dnn_cover model lacking --train train").gaps["regions"]
    monkeypatch.setattr(dxnb.Gaps, "_caption", lambda *_: 1 / 0)
    view = view_of("cov = %dnn_cover model lacking --train train")
    assert (view.gaps, view.drift["remarks"]) == (None, ["Could not draw the inputs: division by zero."])
    assert shell.user_ns["cov"].n_inputs == 400


@pytest.mark.filterwarnings("ignore::dxnb.Warning")
def test_the_live_view_follows_each_call(view_of, names):
    view = view_of("%dnn_cover model --train train --domain domain")
    view_of("model(whole); model(foreign);")
    expected = [dxnb.surprise(names["model"], names[it], profile=names["profile"]) for it in ("whole", "foreign")]
    assert [(call["share"], call["drifted"]) for call in view.drift["calls"]] == [
        (expected[0].share, False),
        (expected[1].share, True),
    ]
    odd, alike = view.drift["cases"][0]
    assert (odd["label"], alike["description"][:8]) == (f"#{expected[1].oddest[0]}", "Training")
    assert any(column in odd["text"] for column in COLUMNS)
    assert view.drift["layers"][0]["key"] == expected[1].layer
    assert "have drifted" in view.still()[1].partition("\n")[0]

    view_of("%dnn_cover --reset\nfor row in whole[:45]: model(row[None])")
    assert [call["text"].split(":")[0] for call in view.drift["calls"]] == ["20 calls", "20 calls", "5 calls"]
    assert view_of("%dnn_cover model\nmodel(whole);").drift is None


@pytest.mark.filterwarnings("ignore::dxnb.Warning")
def test_a_badge_and_the_sidebar_say_when_inputs_drifted(link, sent, shell):  # noqa: F811
    shell.run_cell("%dnn_cover model --profile profile")
    shell.run_cell("model(foreign); model(foreign[:60]);", cell_id="odd")
    assert sent[-1]["monitors"][0]["drift"]["headline"].endswith("inputs have drifted:")
    shell.run_cell("model(whole);", cell_id="usual")
    (odd,), (usual,), drift = *sent[-1]["badges"].values(), sent[-1]["monitors"][0]["drift"]
    assert (odd["drift"]["detail"].startswith("These 160 inputs have drifted"), "drift" in usual) == (True, False)
    assert (drift["drifted"], [call["drifted"] for call in drift["calls"]]) == (False, [True, True, False])
