"""Tables as other programs export them: encodings, titles, totals, workbooks, Parquet, and long files."""

import datetime
import decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dxnb
from dxnb.cli import inputs as cli_inputs
from dxnb.cli import wording
from dxnb.cli.command import parser
from dxnb.core.arguments import on_command_line

POLISH = "waga,kolor\n1,żółty\n2,biały\n"
LONG = 1500  # More rows than the header is sought among.


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return dxnb.read(tmp_path / "table.csv", **options)

    return read_text


def said(table):
    return " ".join(table.notes)


def test_a_file_that_is_not_unicode_has_its_encoding_named(read):
    assert "read as cp1252" in (guessed := said(read(POLISH.encode("cp1250"), labels="kolor")))
    assert "encoding='cp1250'" in guessed
    table = read(POLISH.encode("cp1250"), labels="kolor", encoding="windows-1250")
    assert (table.class_names, table.y.tolist()) == (["biały", "żółty"], [1, 0])
    assert table.notes[0] == "The text was read as cp1250."
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be", "utf-32-le"):
        assert read(POLISH.encode(encoding), labels="kolor").notes == table.notes[1:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "°C", "±", "é", "ÉTÉ", "½", "“x”"])
def test_short_files_of_odd_characters_keep_them(read, encoding, word):
    table = read((f"{word},size\n" + f"{word},1\n" * 5).encode(encoding))
    assert table.x.to_dict("list") == {word: [word] * 5, "size": [1] * 5}


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("a,b\n1,Łódź ť\n".encode("cp1250"), None, "no text in Unicode or in cp1252.*encoding='cp1250'"),
        (POLISH.encode("cp1250"), "utf-8", "no text in encoding='utf-8'"),
        ("a,b\n1,2\n".encode("utf-16-le"), "utf-8", "encoding='utf-16-le'"),
        (b"a\n1\n", "polish", "encoding='polish' is unknown"),
        (b"a\n1\n", "zip", "encoding='zip' is unknown"),
        (b"a\n1\n", 1250, "encoding=1250 is unknown"),
    ],
)
def test_encodings_that_are_refused(read, data, encoding, message):
    with pytest.raises(dxnb.Error, match=message):
        read(data, encoding=encoding)


def test_the_command_takes_an_encoding(tmp_path, capsys):
    (path := tmp_path / "table.csv").write_text(POLISH, "cp1250")
    for more, names in (([], ["bia³y", "¿ó³ty"]), (["--encoding", "cp1250"], ["biały", "żółty"])):
        asked = parser().parse_args(["cover", "model.keras", str(path), "--labels", "kolor", *more])
        with on_command_line(wording.spelled):
            assert cli_inputs.inputs(str(path), asked, None).class_names == names
    assert "as in --encoding 'cp1250'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a,b\n1,2\n,\n5,4\n", "line 3"),
        ("a,b\n,\n1,2\n5,4\n , \n", "lines 2, 5"),
        ('a\n1\n""\n5\n', "line 3"),
        ("a\n1\n\n5\n\n", "line 3"),
    ],
)
def test_a_row_of_missing_cells_is_named(read, text, lines):
    table = read(text)
    assert table.x["a"].tolist() == [1, 5]
    assert table.notes == [
        f"Left out as empty: {lines}. If an input belongs there, fill it in, or the later ones move up."
    ]


def test_a_blank_line_is_no_row_and_a_row_of_na_no_header(read):
    assert read("a,b\n\n1,2\n\n5,4\n\n").notes == []
    for text in ("a\nNA\n1\n2\n", "a,b\nNA,NA\n1,2\n5,4\n"):
        with pytest.raises(dxnb.Error, match="'NA', which is no number, in line 2, column 'a'"):
            read(text)


@pytest.mark.parametrize("names", ["4000,3998,3996", "400.5,401.0,401.5", "4000,3998.07,3996.14"])
def test_a_header_of_wavelengths_is_pointed_out(read, names):
    text = f"{names}\n0.1,0.7,0.2\n0.3,0.1,0.9\n"
    assert "Line 1 was read as an input, though its numbers run in order" in said(read(text))
    assert "pass header=True" in said(read(text))
    table = read(text, header=True)
    assert (list(table.x), len(table.x), table.notes) == (names.split(","), 2, [])


@pytest.mark.parametrize(
    ("last", "options", "note"),
    [
        ("Total,12,7", {}, "Line 5 holds 'Total'"),
        ("Summe:,12,7", {"select": ["a", "b"]}, "Line 5 holds 'Summe:'"),
        ("Mean,4,2.3", {"labels": "name"}, "Line 5 holds 'Mean'"),
        ("all,12,7", {}, "Line 5 holds the sums"),
    ],
)
def test_a_row_of_totals_is_pointed_out(read, last, options, note):
    text = "name,a,b\nx,1,2\ny,4,1\nz,7,4\n"
    assert note in said(table := read(f"{text}{last}\n", **options))
    assert "remove that line" in said(table)
    assert "remove that line" not in said(read(text, **options))


def test_a_class_named_average_is_no_total(read):
    assert "Line" not in said(read("a,rating\n1,average\n5,good\n2,average\n", labels="rating"))


def test_labels_of_digits_and_letters(read):
    rows = "0.5,A\n0.25,0\n0.75,7\n1.5,1\n2.5,1\n"
    for table in (read("size,sign\n" + rows, labels="sign"), read(rows, labels="1")):
        assert (table.class_names, table.y.tolist()) == (["0", "1", "7", "A"], [3, 0, 2, 1, 1])
        assert "The label 'A' in line" in said(table)
    for prices in ("1.5", "250000"):
        with pytest.raises(dxnb.Error, match=r"'ask', which is no number, in line 4.*class_names="):
            read(f"size,price\n1,{prices}\n2,{prices}5\n3,ask\n", labels="price")


@pytest.mark.parametrize("title", ["Exported:,2024-01-02", "Exported,02.01.2024", "Samples:,2", "Fruit\nBy:,Ann"])
@pytest.mark.parametrize(
    "columns",
    [
        {"name": ["x", "y"], "a": [3, 1]},
        {"a": [3, 1], "b": [2, 5], "c": [4, 4]},
        {"s": ["x", "y"], "a": [3, 1], "t": ["u", "v"]},
    ],
)
@pytest.mark.parametrize("options", [{}, {"header": True}])
def test_titles_of_two_cells(read, title, columns, options):
    table = read(f"{title}\n{pd.DataFrame(columns).to_csv(index=False)}", **options)
    assert table.x.to_dict("list") == columns
    assert table.notes[0] == "Line 1 was left out as a title."


def test_a_header_is_not_taken_for_a_title(read):
    assert list(read("Name:,Age\nAnn,5\nBob,3\n").x) == ["Name:", "Age"]
    assert list(read("Pet:\ncat\ndog\ncat\n4\n").x) == ["Pet:"]
    assert list(read("Question:,Answer\nwhy,because\nhow,so\n").x) == ["Question:", "Answer"]
    with pytest.raises(dxnb.Error, match="text in lines 1 and 2"):
        read(",a,b\n0,big,3\n1,2,3\n2,5,1\n")


def test_a_missing_category_is_named(read):
    assert "Column 'city' has no value in line 3" in said(read("a,city\n1,Oslo\n5,\n2,Rome\n"))
    with pytest.raises(dxnb.Error, match="no value in row 1, column 'city'"):
        dxnb.read(pd.DataFrame({"a": [1, 2], "city": pd.Categorical(["Oslo", None])}))


@pytest.mark.parametrize(
    "form", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"lineterminator": "\r\n", "quoting": 1}]
)
def test_a_long_table_keeps_every_bit(read, form):
    random = np.random.default_rng(0)
    columns = {
        "real": random.normal(size=LONG) * 10.0 ** random.integers(-30, 30, LONG),
        "whole": random.integers(2**62, size=LONG),
        "word": random.choice(["007 a", "b;c", "NA"], LONG).astype(object),
    }
    table = read(pd.DataFrame(columns).to_csv(index=False, **form))
    assert table.x.to_dict("list") == {name: column.tolist() for name, column in columns.items()}


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("1,inf,x", "'inf', which is no number, in line 1502, column 'b'"),
        ("1,,x", "no value in line 1502, column 'b'"),
        ("1,2", "2 cells in line 1502"),
        ("1,2,x,y", "4 cells in line 1502"),
        ('1,2,"x\n3,4,y', "quote in line 1502"),
        ("\n,,\nTotal,2,x", "'Total', which is no number, in line 1504, column 'a'"),
    ],
)
def test_a_fault_at_the_end_of_a_long_table_is_found(read, last, expected):
    with pytest.raises(dxnb.Error, match=expected):
        read("a,b,c\n" + "1,0.5,x\n" * LONG + last + "\n")


def test_what_only_the_end_of_a_long_table_tells(read):
    assert "leading zeros: 'a'" in said(read("a,b\n" + "80331,0.5\n" * LONG + "01067,0.5\n"))
    assert read("a;b\n" + "1.234;1\n" * LONG + "0,5;1\n").x["a"].tolist() == [1234] * LONG + [0.5]
    assert "Line 1502 holds 'Total'" in said(read("id,b\n" + "1,0.5\n" * LONG + "Total,9\n", select="b"))
    assert read("a,y\n" + "0.5,1\n" * LONG + "0.5,A\n", labels="y").class_names == ["1", "A"]


def test_a_wide_table(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 3000))).add_prefix("c")
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False)).x, frame, check_exact=True)


@pytest.mark.parametrize(
    "error", [MemoryError(), pd.errors.ParserError("Error tokenizing data. C error: out of memory")]
)
def test_running_out_of_memory_is_not_called_damage(read, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(pd, "read_csv", fail)
    with pytest.raises(dxnb.Error, match=r"table\.csv' does not fit in the memory"):
        read("a,b\n1,2\n")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.remove(book.worksheets[0])
    book.save(path)
    return path


def test_a_workbook(tmp_path):
    day = datetime.date(2024, 1, 2)
    rows = [
        [],
        [None, "Exported:", day],
        [None, "size", "count", "day", "kind"],
        [None, 1.234, 3, day, "cat"],
        [None, "0,5", -4, day, "dog"],  # A number kept as text must not change how the real ones are read.
        [None, 0.1 + 2**-20, True, day, "cat"],
    ]
    table = dxnb.read(workbook(tmp_path / "a.XLSX", hidden=[[9]], pets=rows, notes=[["x"]]), labels="kind")
    assert table.x["size"].tolist() == pytest.approx([1.234, 0.5, 0.1 + 2**-20], rel=1e-15)
    assert (table.x["count"].tolist(), table.x["day"].tolist()) == ([3, -4, 1], ["2024-01-02"] * 3)
    assert (table.y.tolist(), table.class_names) == ([0, 1, 0], ["cat", "dog"])
    assert table.notes[0].startswith("The sheet 'pets' was read. For 'notes',")
    assert table.notes[1] == "Line 2 was left out as a title."


def test_workbooks_that_are_refused(tmp_path):
    (tmp_path / "text.xlsx").write_text("a,b\n1,2\n")
    for path, options, message in [
        (workbook(tmp_path / "a.xlsx", a=[["a\nb", "c"], [1, 2], [3, "#DIV/0!"]]), {}, "line 3, column 'c'"),
        (workbook(tmp_path / "b.xlsx", a=[]), {}, "all empty"),
        (tmp_path / "a.xlsx", {"encoding": "cp1250"}, "encoding='cp1250' means nothing"),
        (tmp_path / "text.xlsx", {}, "cannot be read as a workbook"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.read(path, **options)


def test_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["p", "q"],
            "size": np.float32([0.5, 2]),
            "price": [decimal.Decimal("1.25"), decimal.Decimal("3.00")],
            "kind": pd.Categorical(["dog", "cat"]),
        }
    )
    frame.set_index("id").to_parquet(path := tmp_path / "a.parquet")
    table = dxnb.read(path, labels="kind")
    assert (table.x.to_numpy().tolist(), table.x.to_numpy().dtype) == ([[0.5, 1.25], [2, 3]], np.float64)
    assert (table.y.tolist(), table.notes[0]) == ([1, 0], "Left out as the rows' index: 'id'.")
    assert dxnb.read(path, select="size", labels="id").class_names == ["p", "q"]
    frame.to_parquet(tmp_path / "parts.parquet", partition_cols=["kind"])
    assert dxnb.read(tmp_path / "parts.parquet", select="size", labels="kind").x["size"].tolist() == [2, 0.5]


def test_parquet_that_is_refused(tmp_path):
    pd.DataFrame({"a": [1, None], "b": [[1, 2], [3, 4]]}).to_parquet(path := tmp_path / "a.parquet")
    (tmp_path / "cut.parquet").write_bytes(path.read_bytes()[:-20])
    for name, select, message in [
        ("a", "a", "no value in row 1, column 'a'"),
        ("a", "b", "lists, records or bytes in column 'b'"),
        ("cut", "a", "cannot be read as a Parquet file"),
    ]:
        with pytest.raises(dxnb.Error, match=message):
            dxnb.read(tmp_path / f"{name}.parquet", select=select)


def test_a_cover_sheet_is_passed_over(tmp_path):
    sheets = {"about": [["Exported"], ["Year", 2024]], "old": [["a"], [1], [2]], "new": [["a", "y"], [5, "cat"]]}
    path = workbook(tmp_path / "a.xlsx", **sheets)
    assert dxnb.read(path).x.to_dict("list") == {"a": [1, 2]}
    assert dxnb.read(path, labels="y").x.to_dict("list") == {"a": [5]}


def test_a_failed_formula_is_no_class_and_a_name_in_capitals_is_offered(read):
    with pytest.raises(dxnb.Error, match="no label in line 3, column 'y', but '#REF!'"):
        read("a,y\n1,cat\n2,#REF!\n", labels="y")
    with pytest.raises(dxnb.Error, match="Did you mean 'KIND'"):
        read("A,KIND\n1,cat\n", labels="kind")


def test_a_column_is_of_one_kind_through_all_its_chunks(read):
    table = read("a,b,c,y\n" + "1,0.5,3,1\n" * 45_000 + '0.5,2,"3,000",A\n', labels="y")
    assert table.x.iloc[[0, -1]].to_dict("list") == {"a": [1, 0.5], "b": [0.5, 2], "c": [3, 3000]}
    assert ([dtype.kind for dtype in table.x.dtypes], table.y.sum()) == (["f", "f", "i"], 1)
