"""Every way of saving one small table gives its values, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dxnb
from dxnb.store import writers

CLEAN = "size,weight,kind\n1200.5,3,cat\n0.25,-4,dog\n7,50,cat\n"
GERMAN = "size;weight;kind\n1.200,5;3;cat\n0,25;-4;dog\n7;50;cat\n"
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": 'size,weight,kind\n"1200,5",3,cat\n"0,25",-4,dog\n7,50,cat\n',
    "thousands and a real minus": 'size,weight,kind\n"1,200.5",3,cat\n0.25,−4,dog\n7,50,cat\n',
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "a title": "Pets by weight\n\n" + CLEAN,
    "a padded title": "Pets;;\n2024;;\n;;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.split()),
    "spaces": CLEAN.replace(",", " , "),
    "spaces between": "# " + CLEAN.replace(",", "  "),
    "Excel's hint": "sep=;\n" + GERMAN,
    "an index": ",size,weight,kind\n0,1200.5,3,cat\n1,0.25,-4,dog\n2,7,50,cat\n",
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "PETS.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
        return dxnb.read(tmp_path / "PETS.CSV", **options)

    return read_text


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved(read, way):
    table = read(SAVED[way], labels="kind")
    assert table.x.to_dict("list") == {"size": [1200.5, 0.25, 7], "weight": [3, -4, 50]}
    assert (table.y.tolist(), table.class_names) == ([0, 1, 0], ["cat", "dog"])
    assert read(SAVED[way]).x.to_dict("list") == {**table.x.to_dict("list"), "kind": ["cat", "dog", "cat"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_keep_their_accents(read, encoding):
    for name in (
        "Öl",
        "São Paulo",
        "Luë Vâbô-Toçtîsé",
        "größe µ°",
        *["Gisi 👨‍🎨 ✅", "日本語"] * (encoding != "cp1252"),
    ):
        assert read(f"size,kind\n1,{name}\n".encode(encoding), labels="kind").class_names == [name]


def test_without_a_header_and_with_numbers_for_one(read):
    for text in ("5,6,7\n8,9,1\n", "0,1,2\n5,6,7\n8,9,1\n"):
        table = read(text, labels="2")
        assert (table.x.to_numpy().tolist(), table.y.tolist()) == ([[5, 6], [8, 9]], [7, 1])
    assert read("400,410,kind\n1,2,3\n", labels="kind").x.to_dict("list") == {"400": [1], "410": [2]}


def test_a_header_can_be_declared(read):
    assert read("400,410\n0.5,0.25\n", header=True).x.to_dict("list") == {"400": [0.5], "410": [0.25]}
    assert read("0,1,2\n3,4,5\n", header=False).x.to_numpy().tolist() == [[0, 1, 2], [3, 4, 5]]
    assert "Line 1 was taken as the header" in read("red,small\nblue,big\n").notes[0]


def test_separators_inside_cells(read):
    assert read("a,tags\n1,2|3\n2,4|5\n3,6|7\n").x.to_dict("list") == {"a": [1, 2, 3], "tags": ["2|3", "4|5", "6|7"]}
    assert read("1 200 255\n4 100 128\n").x.to_numpy().tolist() == [[1, 200, 255], [4, 100, 128]]
    assert read("the text\nvery good\nquite bad\n").x.to_dict("list") == {"the text": ["very good", "quite bad"]}


def test_classes_that_are_named_by_numbers(read):
    for names, expected in ((["1", "2", "3"], [0, 1]), (["ant", "bee", "cat"], [1, 2])):
        assert read("a,y\n0.1,1\n0.2,2\n", labels="y", class_names=names).y.tolist() == expected


def test_columns_and_classes_in_the_models_order(read):
    table = read(CLEAN, select=["weight", "size"], labels="kind", class_names=["dog", "ant", "cat"])
    assert (list(table.x), table.y.tolist(), table.notes) == (["weight", "size"], [2, 0, 2], [])


def test_a_mark_that_could_be_either_is_asked_for(read):
    with pytest.raises(dxnb.Error, match=r"has 1\.234, .*decimal="):
        read("a;b\n1.234;5\n")
    assert [read("a;b\n1.234;5\n", decimal=mark).x["a"][0] for mark in ".,"] == [1.234, 1234]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("-4", ""), {}, "no value in line 3, column 'weight'"),
        (CLEAN.replace("3", "NA"), {}, "'NA', which is no number, in line 2, column 'weight'"),
        (CLEAN.replace("50", "5o"), {}, "'5o', which is no number, in line 4"),
        (CLEAN.replace("1200.5", "big"), {}, "text in lines 1 and 2"),
        (CLEAN.replace("0.25", '"0,25"'), {}, "no number with a decimal point, in line 3"),
        (CLEAN.replace("0.25", "0,25"), {}, "4 cells in line 3, and 3 in the header"),
        (CLEAN + "End of report\n", {}, "1 cells? in line 5"),
        (CLEAN.replace("weight", "size"), {}, "2 columns named 'size'"),
        (CLEAN.replace("dog", ""), {"labels": "kind"}, "no label in line 3"),
        ("size\n1,5\n2,5\n", {}, "one column with decimal commas"),
        ('a,t\n1,ok\n2,"so\n3,on\n', {}, "a quote in line 3 that is never closed"),
        ("400,410\n0.5,0.25\n1.5,2\n", {}, "header=True or header=False"),
        ("a,b,c\n,,x\n1,2,y\n3,4,z\n5,6,z\n", {}, "no numbers in line 2"),
        (CLEAN.replace("dog", "NA"), {"labels": "kind"}, "no label in line 3"),
        ("a,y\n0.5,7\n", {"labels": "y", "class_names": ["cat"]}, "the class '7'"),
        ("size,weight\n", {}, "a header and no rows"),
        ("", {}, "is empty"),
        (CLEAN, {"labels": "Kind"}, "no column 'Kind'.*Did you mean 'kind'"),
        (CLEAN, {"labels": "kind", "class_names": ["cat"]}, "the class 'dog'"),
        (CLEAN, {"scale": (0, 1)}, "scale=.* means nothing"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(dxnb.Error, match=message):
        read(text, **options)


def test_a_dataframe():
    frame = pd.DataFrame({"n": pd.array([1, 2], "Int64"), "on": [True, False], "kind": pd.Categorical(["b", "a"])})
    table = dxnb.read(frame, labels="kind")
    assert (table.x.to_numpy(float).tolist(), table.y.tolist()) == ([[1, 1], [2, 0]], [1, 0])
    with pytest.raises(dxnb.Error, match="no value in row 1, column 'n'"):
        dxnb.read(frame.assign(n=[1, None]))


def test_what_was_exported_reads_back_with_its_names(tmp_path):
    names, values = ["=cmd()", "-x", "größe, in m"], np.array([[0.1, 1e-7, 2**40], [1.234, -3, 0]])
    writers.write_csv(tmp_path / "out.csv", names, values)
    assert (tmp_path / "out.csv").read_text("utf-8").startswith("'=cmd(),'-x,")
    table = dxnb.read(tmp_path / "out.csv")
    assert (list(table.x), table.x.to_numpy().tolist()) == (names, values.tolist())


@given(st.lists(st.lists(st.sampled_from(["1", "2,5", "a", "", '"', ",", ";", "\t", "\n", "\0", "NA"]), max_size=25)))
def test_any_text_is_read_or_refused(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    for pieces in texts:
        path.write_text("".join(pieces))
        try:
            table = dxnb.read(path)
        except dxnb.Error:
            continue
        assert table.x.size


def test_classes_named_with_leading_zeros(read):
    table = read("size,month\n5,02\n6,01\n", labels="month", class_names=["01", "02", "03"])
    assert (table.y.tolist(), table.class_names, table.notes) == ([1, 0], ["01", "02", "03"], [])


def test_leading_zeros_are_not_dropped_in_silence(read):
    table = read("postcode,share,count\n01067,0.5,0\n80331,0.25,10\n")
    assert table.x["postcode"].tolist() == [1067, 80331]
    assert table.notes == ["Read as numbers, without their leading zeros: 'postcode'. For text, pass a DataFrame."]


def test_a_label_is_one_class_however_its_accent_is_stored(tmp_path):
    (path := tmp_path / "drinks.csv").write_text("size,kind\n1,caf\u00e9\n2,cafe\u0301\n3,tea\n", "utf-8")
    assert dxnb.read(path, labels="kind").y.tolist() == [0, 0, 1]
    assert dxnb.read(path, labels="kind", class_names=["tea", "caf\u00e9"]).y.tolist() == [1, 1, 0]


@pytest.mark.parametrize("twin", ["TEA", "tea.", "\uff54\uff45\uff41"])
def test_labels_that_nearly_match_are_pointed_out(twin, tmp_path):
    (path := tmp_path / "drinks.csv").write_text(f"size,kind\n1,tea\n2,{twin}\n3,milk\n", "utf-8")
    table = dxnb.read(path, labels="kind")
    assert len(table.class_names) == 3
    assert any("count as two classes" in note and repr(twin) in note and "'tea'" in note for note in table.notes)
