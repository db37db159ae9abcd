import contextlib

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
    with contextlib.suppress(dxnb.Error):
        assert CoverLine(line, {}, DxnbMagics(), has_cell=False).form in ("measure", "attach", "--list")


WORDS = ["x", "x,", "x=1", "1/0", "(", "]", "'", "#", ";", "\0", "²", "NC(", "NC(2)", "Ball(0.1)", "a*,b", "None", "-h"]
WORDS += ["--layers", "--steps=", "--criterion", "--criteria", "--fail-under", "nc=5%", "NC(0.1)=2", "tknp=1e9", "--"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join))
def test_any_options_of_any_magic_are_evaluated_or_get_a_dxnb_error(options):
    line, names = f"x x {options}", {"x": 7}
    for grammar in (*GRAMMARS.values(), _GRAMMAR):
        with contextlib.suppress(dxnb.Error):
            assert grammar.read(line, names).evaluated(names)[0][:2] == [7, 7]
    with contextlib.suppress(dxnb.Error):
        parsed = CoverLine(line, names, DxnbMagics(), has_cell=False)
        assert [parsed.argument(1), parsed.option("--layers"), parsed.option("--criteria")][0] == 7
