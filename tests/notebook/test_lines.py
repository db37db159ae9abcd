import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dxnb
from dxnb.notebook import lines
from dxnb.notebook.cover_line import CoverLine
from dxnb.notebook.inspector.magic import _GRAMMAR
from dxnb.notebook.magics import DxnbMagics
from dxnb.notebook.stepper.magic import GRAMMARS


@pytest.mark.parametrize(
    "words",
    [
        ["model", "x[:100, ...]"],
        ['models["le net]"]', "{'a': x, 'b': y}"],
        ["(x / 255)", r"'it\'s $a {b}'", '"""a " b"""', "''"],
        ["--layers", "'dense#2'"],
    ],
)
def test_a_line_splits_outside_brackets_and_quotes(words):
    assert lines.split("  " + " \t".join(words) + "  # it's a comment") == words


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"()[]{}'\"\\ ,=%#x1.", "--train", "--fail-under", "--list", "nc", " "])).map("".join))
def test_any_line_parses_or_gets_a_dxnb_error(line):
    assert_parsed_or_explained(lambda: CoverLine(line, {}, DxnbMagics(), has_cell=False))


def assert_parsed_or_explained(parse):
    """Any other exception fails the test. An error is one line of whole sentences."""
    try:
        parse()
    except dxnb.Error as error:
        message = str(error)
    else:
        return
    assert re.fullmatch(r"[^\n]+[.?]", message), message


@pytest.mark.parametrize(
    ("line", "form"),
    [("model", "attach"), ("model x", "measure"), ("model x  # --list", "measure"), ("--list", "--list")],
)
def test_the_form_of_a_line(line, form):
    assert CoverLine(line, {}, DxnbMagics(), has_cell=False).form == form


def test_arguments_and_options_are_evaluated():
    names = {"x": 7}
    parsed = CoverLine("(x + 1) [x] --criteria NC(0.25)", names, DxnbMagics(), has_cell=False)
    assert [parsed.argument(0), parsed.argument(1), parsed.option("--criteria")] == [8, [7], dxnb.NC(0.25)]
    for grammar in (*GRAMMARS.values(), _GRAMMAR):
        arguments, options = grammar.read("x (x * 2) --seed 3", names).evaluated(names)[:2]
        assert (arguments, options) == ([7, 14], {"seed": 3})


WORDS = ["x", "x,", "x=1", "1/0", "(", "]", "'", "#", ";", "\0", "²", "NC(", "NC(2)", "Ball(0.1)", "a*,b", "None", "-h"]
WORDS += ["--layers", "--steps=", "--criterion", "--criteria", "--fail-under", "nc=5%", "NC(0.1)=2", "tknp=1e9", "--"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join))
def test_any_options_of_any_magic_are_evaluated_or_get_a_dxnb_error(options):
    line, names = f"x x {options}", {"x": 7}

    def cover_line():
        parsed = CoverLine(line, names, DxnbMagics(), has_cell=False)
        return parsed.argument(1), parsed.option("--layers"), parsed.option("--criteria")

    assert_parsed_or_explained(cover_line)
    for grammar in (*GRAMMARS.values(), _GRAMMAR):
        assert_parsed_or_explained(lambda grammar=grammar: grammar.read(line, names).evaluated(names))
