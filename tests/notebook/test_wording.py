"""Views say what is so: names whole, numbers readable, nothing twice, and no text over other text."""

import itertools
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import dxnb
from dxnb.core.text import number, percent, percent_of
from dxnb.notebook.server.views import view_of
from dxnb.plots import drawing
from dxnb.plots.input_views import tables
from dxnb.plots.report.page import head_and_body
from tests import houses
from tests.networks import assert_same_suite, keras, layers, linear, rows, splits_at
from tests.notebook.driving import copied, open_inspector, open_stepper

ROOT = Path(__file__).parents[2]
NUMBERS = {
    287_345.6: "287,346",
    -1e6: "-1,000,000",
    999.5: "1,000",
    99.96: "100",
    12.25: "12.3",
    0.1: "0.1",
    -0.000_123_4: "-0.000123",
    1.5e-7: "1.5e-07",
    3e20: "3e+20",
    -0.0: "0",
}
PERCENTAGES = {
    (13, 16): "81.3%",
    (1, 16): "6.3%",
    (23, 2000): "1.2%",
    (1, 2000): "0.1%",
    (1, 2001): "<0.1%",
    (9999, 10_000): "99.9%",
    (0, 0): "0%",
    (7, 7): "100%",
}


def test_numbers_and_percentages():
    assert [number(value) for value in NUMBERS] == list(NUMBERS.values())
    assert [percent(*part) for part in PERCENTAGES] == list(PERCENTAGES.values())
    assert (percent_of(np.float32(13 / 16)), number(np.nan), number(-np.inf)) == ("81.3%", "NaN", "-inf")


def test_typescript_writes_them_the_same():
    esbuild = ROOT / "labextension/node_modules/.bin/esbuild"
    if not (esbuild.exists() and shutil.which("node")):
        pytest.skip("needs Node and the views' packages")
    source = (ROOT / "labextension/src/shared/words.ts").read_text("utf-8") + (
        f"console.log(JSON.stringify([{json.dumps(list(NUMBERS))}.map(number), "
        f"{json.dumps(list(PERCENTAGES))}.map(([count, total]) => percent(count, total))]))"
    )
    script = subprocess.check_output([esbuild, "--loader=ts", "--format=cjs"], input=source.encode())
    printed = json.loads(subprocess.check_output(["node"], input=script))
    assert printed == [list(NUMBERS.values()), list(PERCENTAGES.values())]


@pytest.mark.parametrize(
    ("options", "headline", "sentence"),
    [
        ("--steps 2 --step-size 0.01", "This seed held out for 2 steps.", "Both models say cat. Change a setting"),
        (
            "--steps 1 --step-size 0.2",
            "Both models were fooled together.",
            "Both models say dog. They left the seed's answer (cat) together, which is no disagreement.",
        ),
        (
            "--steps 2 --step-size 0.06 --lambda1 5 --oracle (lambda outputs, labels: labels < 0)",
            "No finding in 2 steps.",
            "a says dog, but b says cat. a left the seed's answer (cat), but your oracle did not call that a failure.",
        ),
    ],
    ids=["held out", "together", "oracle"],
)
def test_a_seed_held_out_only_if_no_model_was_fooled(shell, options, headline, sentence):
    line = f"m x --domain Domain(0, 1) --class-names 'cat','dog' {options}"
    _, view, click = open_stepper(shell, line, m={"a": splits_at(0.4), "b": splits_at(0.45)}, x=rows([0.3]))
    scene = click("next")
    assert (scene["outcome"], scene["headline"], view.error) == ("exhausted", headline, "")
    assert scene["sentence"].startswith(sentence)


def test_what_the_users_oracle_reports_is_called_a_failure(shell):
    line = "m x --domain Domain(0, 1) --step-size 0.3 --oracle (lambda outputs, labels: outputs[0][:, 1] > 0.5)"
    _, _, click = open_stepper(shell, line, m={"a": splits_at(0.4), "b": splits_at(0.45)}, x=rows([0.3]))
    assert click("next")["headline"] == "Failure at step 1!"


@pytest.fixture(scope="module")
def graded():
    """A finished search of a table, with long names for its columns and classes."""
    models = houses.graders()
    search = dxnb.Search(models, houses.table(), class_names=houses.KINDS)
    return models["lenet1"], search, search.run()


@pytest.mark.parametrize(
    "line",
    [
        "suite.seeds suite.labels --perturbed suite.inputs",
        "search.suite.seeds[[0, 1]] search.suite.labels[:2] --perturbed search.suite.inputs[:2]",
        "clean suite.labels --eps [200,500,80000,0.1]",
    ],
)
def test_a_suites_names_reach_the_inspector(graded, line):
    model, search, suite = graded
    view, _ = open_inspector(f"model {line}", model=model, search=search, suite=suite, clean=suite.seeds)
    assert [column["name"] for column in view.scene["outputs"]["columns"]] == houses.KINDS
    assert {row[0] for row in view.scene["table"]["rows"]} & set(houses.COLUMNS)
    assert houses.KINDS[suite.labels[0]] in view.network["inputs"][0]
    assert_readable(view.still()[0])


def test_names_are_not_put_on_other_columns_or_over_the_users_own(graded):
    model, _, suite = graded
    line = "model suite.seeds[:, ::-1] suite.labels --perturbed suite.inputs[:, ::-1]"
    view, _ = open_inspector(line, model=model, suite=suite)
    assert all(row[0].startswith("column ") for row in view.scene["table"]["rows"])
    line = "model suite.seeds suite.labels --perturbed suite.inputs --class-names list('abcd')"
    view, _ = open_inspector(line, model=model, suite=suite)
    assert [column["name"] for column in view.scene["outputs"]["columns"]] == list("abcd")


def test_the_ball_on_a_table_is_a_share_of_each_range(shell):
    line = "m x --tolerance 20000 --domain Domain(low, high) --constraint ball --steps 6"
    names = {"m": houses.pricers(), "x": houses.table()[2:4], "low": houses.LOW, "high": houses.HIGH}
    search, view, click = open_stepper(shell, line, **names)
    assert view.scene["controls"]["amount"] == {"name": "eps", "value": pytest.approx(10), "unit": "% of each range"}
    price = round(float(names["m"]["linear"](names["x"].to_numpy())[0, 0]))
    assert view.scene["sentence"].startswith(f"linear says {price:,}, boosted says ")
    assert "the tolerance 20,000." in view.scene["sentence"]
    for _ in range(5):
        click("step")
    assert (np.abs(search.inputs[0] - names["x"].to_numpy()[0]) / houses.SPAN).max() == pytest.approx(0.1)
    assert click("change", name="amount", value=25)["controls"]["amount"]["value"] == pytest.approx(25)
    assert "500.0, 1250.0, 200000.0, 0.25" in view.scene["code"]
    assert_readable(view.still()[0])
    click("change", name="amount", value=0)
    assert view.error.startswith("eps=0 is too small")
    while not search.done:
        click("run")
    assert_same_suite(copied(shell, view), search.suite)


def texts_of(figure):
    """Each piece of text that is drawn, with where it is."""
    drawn = []
    canvas, draw = FigureCanvasAgg(figure), Text.draw
    canvas.draw()  # Settles the layout.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (drawn.append(text), draw(text, renderer)))
        canvas.draw()
    shown = [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text()]
    return [(text.get_text(), text.get_window_extent()) for text in shown]


def assert_readable(figure):
    """Gives all its text, with the lines of each piece joined again."""
    texts = texts_of(figure)
    overlapping = [
        (a, b) for (a, here), (b, there) in itertools.combinations(texts, 2) if here.padded(-1).overlaps(there)
    ]
    outside = [text for text, box in texts if box.x0 < -1 or box.x1 > figure.bbox.x1 + 1 or box.y0 < -1]
    assert (overlapping, outside) == ([], [])
    return "|".join(text.replace("\n", "").replace(" ", "") for text, _ in texts)


def test_a_table_of_findings_shows_whole_names(shell, graded):
    shown = assert_readable(graded[-1].plot())
    assert all(name in shown for name in houses.COLUMNS[:2])
    line = "m x --class-names kinds"
    names = {"m": houses.graders(), "x": houses.table()[2:], "kinds": houses.KINDS}
    _, view, click = open_stepper(shell, line, **names)
    click("step")
    shown = assert_readable(view.still()[0])
    assert all(name.replace(" ", "") in shown for name in houses.KINDS)


@pytest.mark.parametrize("names", [["WOMMAWOMMA", "MAMMOWAMMO"], houses.KINDS[2:]])
def test_the_titles_of_pictures_do_not_overlap(names):
    def of_pictures(threshold):
        return keras.Sequential([keras.Input((4, 4, 1)), layers.GlobalAveragePooling2D(), splits_at(threshold)])

    x = np.repeat(np.linspace(0, 0.3, 10, dtype=np.float32), 16).reshape(10, 4, 4, 1)
    models = {"a": of_pictures(0.4), "b": of_pictures(0.6)}
    suite = dxnb.explore(models, x, class_names=names, domain=dxnb.Domain(0, 1))
    assert f"#9:{names[0]}" in assert_readable(suite.plot())


def test_text_too_long_for_its_lines_keeps_both_ends():
    text = drawing.wrapped("start" + "x" * 500 + "end", 1, 2)
    assert (text[:5], text[-3:], text.count("\n…")) == ("start", "end", 1)


def test_a_page_says_each_note_once(graded, monkeypatch):
    model, _, suite = graded
    small_print, to_png = [], drawing.ResultFigure._repr_png_
    monkeypatch.setattr(
        drawing.ResultFigure, "_repr_png_", lambda it: small_print.append(it.get_supxlabel()) or to_png(it)
    )
    coverage = dxnb.cover(model, houses.table())
    ranked = dxnb.load(ROOT / "tests/data/format1-pollution.dxnb")
    excitation = dxnb.excite(model, houses.table()[:3], [0, 1, 2])
    ranked.notes.append("A note.")
    for result in (suite, coverage - coverage, excitation, ranked):
        texts, reader = [], HTMLParser()
        reader.handle_data = texts.append
        reader.feed(head_and_body({"result.dxnb": result}))
        whole = " ".join(" ".join([*texts, small_print.pop()]).split())
        assert {whole.count(note) for note in result.notes} == {1}
    assert "A note." in view_of(ranked, {})["text"]
    assert "A note." not in small_print.pop()
    assert "A note." in ranked.plot().get_supxlabel()


def assert_sendable(*traits):
    """JSON has no NaN."""
    json.dumps(traits, allow_nan=False, default=len)


def test_a_missing_cell_is_called_missing(shell):
    def imputing(threshold):
        fill = layers.Lambda(lambda x: keras.ops.where(keras.ops.isnan(x), 0.0, x))
        return keras.Sequential([keras.Input((2,)), fill, linear([[0, 10], [0, 1]], [0, -threshold], "softmax")])

    line = "m x --domain Domain(0, 1) --step-size 0.05 --lambda1 5"
    search, view, click = open_stepper(shell, line, m=[imputing(4), imputing(6)], x=rows([0.2, np.nan]))
    assert click("step")["sentence"].startswith("Step 1 changed column 0 from 0.2 to 0.27")
    assert (click("run")["table"]["caption"], view.error) == ("1 of 2 features changed.", "")
    assert_sendable(view.scene, view.gallery, view_of(search.suite, {}))
    assert "nan" not in (assert_readable(view.still()[0]) + assert_readable(search.suite.plot())).lower()
    pushed = tables.comparison(search.suite._data.space, ("a", "b"), rows(0, np.nan), rows(0, np.nan), rows(0, 1))
    assert pushed.rows == [["column 1", "missing", "missing", "", "▲ 1.00"]]


@pytest.mark.parametrize("options", ["", "--tolerance 5"], ids=["classify", "regress"])
def test_an_output_that_is_not_finite(shell, options):
    """The root of a negative number is NaN, and the search pushes the input below 0."""
    last = linear([[-1]], [0]) if options else linear([[0, 1]], [0, 5], "softmax")
    model = keras.Sequential([keras.Input((1,)), layers.Lambda(keras.ops.sqrt), last], name="m")
    line = f"m x y --domain Domain(-1, 1) --step-size 0.3 {options}"
    search, view, click = open_stepper(shell, line, m=model, x=rows([0.1]), y=[-1] if options else [1])
    scene = click("step")
    assert (scene["outcome"], view.error) == ("found", "")
    assert scene["outputs"]["models"][0]["says"] == "NaN"
    assert scene["sentence"].startswith("m gives an output that is not finite.")
    assert_sendable(scene, view.gallery, view_of(search.suite, {}))
    assert_readable(view.still()[0])


def test_a_pad_says_when_its_examples_lie_outside_its_domain(lenet, digits):
    with pytest.warns(dxnb.Warning, match="x runs from 0 to 255.*Pass domain="):
        dxnb.Pad(lenet, digits.x_test[:8] * 255)
