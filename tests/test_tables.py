"""Tables as people save them, in and out."""

import csv
import datetime as dt
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from angry.core.errors import AngryError
from angry.data.tables import open_table, write_table
from angry.data.tables.table import MAX_CELL_CHARACTERS

ROWS = [
    ["1294030472427835393", "NA", "None"],
    ["", 'He said "adiós, señor"; ¿qué?', "null"],
    ["007", "two\nlines", "x"],
]
HEADER = ["id", "text", "label"]


def cells(source, columns=("text", "id", "label"), **options):
    return open_table(source, columns, **options).select(HEADER).to_numpy().tolist()


def delimited(rows, delimiter=",", end="\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=end).writerows(rows)
    return buffer.getvalue()


def workbook(path, **sheets):
    if path.endswith(".xls"):
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    sheet.write(number, column, value)
        book.save(path)
    else:
        with pd.ExcelWriter(path, engine="odf" if path.endswith(".ods") else "openpyxl") as writer:
            for name, rows in sheets.items():
                padded = pd.DataFrame([dict(enumerate(row)) for row in rows])  # rows may differ in length
                padded.to_excel(writer, sheet_name=name, header=False, index=False)
    return path


MESSY = [["Posts, 2026"], [], [" ID", "Text ", "LABEL"], ROWS[0], ["", "", ""], *ROWS[1:], []]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.TSV", "\t"), ("a.txt", "\t")])
@pytest.mark.parametrize(("rows", "end"), [([HEADER, *ROWS], "\n"), (MESSY, "\r\n")], ids=["clean", "messy"])
def test_delimited_files_read_alike(encoding, name, delimiter, rows, end):
    Path(name).write_bytes(delimited(rows, delimiter, end).encode(encoding))
    assert cells(name) == ROWS


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.ods"])
def test_workbooks_read_alike(name):
    assert cells(workbook(name, Notes=[["read me"]], Posts=MESSY)) == ROWS


def test_records_read_alike():
    import datasets

    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet("a.parquet")
    frame.to_json("a.jsonl", orient="records", lines=True)
    dataset = datasets.Dataset.from_pandas(frame).class_encode_column("label")
    assert [cells(source) for source in (frame, dataset, "a.parquet", "a.jsonl")] == [ROWS] * 4


def test_a_data_sets_lists_of_class_numbers_become_names():
    from datasets import ClassLabel, Dataset, Features, Sequence

    features = Features({"label": Sequence(ClassLabel(names=["anger", "joy"]))})
    table = open_table(Dataset.from_dict({"label": [[1], [], [0, 1]]}, features), ["label"])
    assert list(table.select(["label"])["label"]) == [["joy"], [], ["anger", "joy"]]


def test_a_txt_file_is_a_post_per_line_unless_a_column_is_named():
    Path("a.txt").write_bytes('text\n"a, b\x85c\n\nd'.encode())
    assert list(open_table("a.txt", []).select(["text"])["text"]) == ["text", '"a, b\x85c', "", "d"]


def test_stray_quotes_and_odd_line_breaks_lose_no_row():
    Path("a.tsv").write_bytes('id\ttext\tlabel\n1\t"open\ta\n2\tb\x85c\rd\tb\n3\tshut"\tc\n'.encode())
    assert cells("a.tsv") == [["1", '"open', "a"], ["2", "b\x85c\rd", "b"], ["3", 'shut"', "c"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,text,label\n1,a,x\n2,b,c,x\n", "row 3: it has 4 cells"),
        ("a.csv", 'id,text,label\n1,a,x\n2,"b,x\n3,c,x\n', "row 3 .*a quote opens"),
        ("a.csv", "id,Tweet,label\n1,a,x\n", 'no column "text". Its columns are: id, Tweet, label'),
        ("a.csv", "id,text,text,label\n1,a,b,x\n", '2 columns called "text"'),
        ("a.csv", "", "is empty"),
        ("a.csv", f"id,text,label\n1,{'a' * (MAX_CELL_CHARACTERS + 1)},x\n", "row 2: a cell is over the limit"),
        ("a.jsonl", '{"id": 1, "text": "a", "label": 1}\n{"id": 2,\n', "row 2: it is not JSON"),
        ("a.xlsx", "id,text,label\n", "as a workbook"),
        ("a.parquet", "id,text,label\n", "as Parquet"),
        ("a.docx", "", "must end in"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_names_its_cause(name, content, cause):
    Path(name).write_text(content)
    with pytest.raises(AngryError, match=cause):
        cells(name)


def test_a_short_row_is_padded_unless_it_continues_the_row_above():
    Path("a.csv").write_text("id,text,label\n1,first\n2,whole,x\n3,first line\nsecond line,x\n")
    with pytest.raises(AngryError, match="row 5: it and the row above"):
        open_table("a.csv", ["text"])
    Path("a.csv").write_bytes("id,text,label\n1,don’t go\n".encode("cp1252"))
    assert cells("a.csv", ["text"]) == [["1", "don’t go", ""]]


def test_two_fitting_sheets_need_a_choice():
    workbook("a.xlsx", First=[HEADER, ROWS[0]], Second=[HEADER, ROWS[2]])
    with pytest.raises(AngryError, match="several sheets: First, Second"):
        cells("a.xlsx")
    assert cells("a.xlsx", sheet="second") == [ROWS[2]]


def test_a_workbooks_rows_are_numbered_as_on_screen_and_its_error_cells_are_kept():
    book = openpyxl.Workbook()
    for place, value in {"C4": "text", "C5": "a", "C6": "#NAME?", "C7": "b"}.items():
        book.active[place] = value
    book.save("a.xlsx")
    assert open_table("a.xlsx", ["text"]).select(["text"])["text"].to_dict() == {5: "a", 6: "#NAME?", 7: "b"}


def test_an_oversized_workbook_is_refused_unread(monkeypatch):
    monkeypatch.setattr("angry.data.tables.workbooks.MAX_WORKBOOK_BYTES", 1_000_000)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet1.xml", " " * 2_000_000)
    with pytest.raises(AngryError, match="unpacks to 2 MB"):
        cells("a.xlsx")


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from(
    ["=1", '"', "\r", "NA", "<r>a</r>", "_x000D_"]
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
@given(texts=st.lists(TEXT, min_size=1, max_size=5))
def test_tables_survive_a_round_trip(suffix, texts, tmp_path_factory):
    if suffix == ".xlsx":  # XML has no way to hold these two
        texts = [text.replace("\ufffe", "").replace("\uffff", "") for text in texts]
    rows = [[f"p{number}", text, "x"] for number, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / f"trip{suffix}"
    write_table(open_table(pd.DataFrame(rows, columns=HEADER), ["text"]), path, exact=True)
    assert cells(path) == rows


def test_a_workbooks_other_cells_keep_their_types():
    row = ["=)", 12, 1.5, True, dt.datetime(2026, 3, 1, 8, 30), "1294030472427835393"]
    frame = pd.DataFrame([[*row[:-1], int(row[-1])]], columns=["text", *"abcde"], dtype=object)
    write_table(open_table(frame, ["text"]), Path("a.xlsx"))
    written = openpyxl.load_workbook("a.xlsx").active[2]
    assert [cell.value for cell in written] == row
    assert written[0].data_type == "s"


def test_only_csv_guards_against_formulas():
    texts = ["=)", "@user hi", "+1 you", "-", " =1+1", "-5", "a=b"]
    table = open_table(pd.DataFrame({"text": texts}), ["text"])
    write_table(table, Path("a.csv"))
    write_table(table, Path("a.jsonl"))
    assert Path("a.csv").read_text().splitlines()[1:] == ["'=)", "'@user hi", "'+1 you", "'-", "' =1+1", "-5", "a=b"]
    assert [json.loads(line)["text"] for line in Path("a.jsonl").read_text().splitlines()] == texts


@pytest.mark.parametrize(
    ("delimiter", "expected"), [(",", "-0.125,1e-06,,'-inf,a.b"), (";", "-0,125;1e-06;;'-inf;a.b")]
)
def test_csv_numbers_are_written_as_excel_reads_them(delimiter, expected):
    frame = pd.DataFrame({"a": [-0.125], "b": [1e-6], "c": [float("nan")], "d": [float("-inf")], "text": ["a.b"]})
    write_table(replace(open_table(frame, ["text"]), delimiter=delimiter), Path("a.csv"))
    assert Path("a.csv").read_text().splitlines()[1] == expected
