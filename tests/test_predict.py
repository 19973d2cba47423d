"""``angry predict``."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from test_tables import workbook

from angry.data.tables import open_table
from angry.serving import score_file

HEADER = ["ID", "Post", "hate"]
ROWS = [["1294030472427835393", "you vermin ban", "?"], ["", "", "007"], ["3", "=) lovely " + "ban " * 200, "NA"]]


def read(path):
    table = open_table(path, ["Post"])
    return table.select(table.columns)


@pytest.fixture
def source():
    pd.DataFrame(ROWS, columns=HEADER).to_csv("in.csv", index=False)
    return "in.csv"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_the_same_table_comes_back_with_predictions(suffix, source, run, model, cli):
    cli("predict", run, source, "--text", "post", "--output", f"out{suffix}", "--exact")
    table, expected = read(f"out{suffix}"), model.predict([row[1] for row in ROWS])
    assert table[HEADER].to_numpy().tolist() == ROWS
    assert list(table["hate_predicted"]) == list(expected["hate"])
    assert list(table["hate.hate"].astype(float)) == pytest.approx(list(expected["hate.hate"]), abs=1e-5)
    assert table[["empty", "truncated"]].map(str).to_numpy().tolist() == [
        ["False"] * 2,
        ["True", "False"],
        ["False", "True"],
    ]


def test_xls_comes_back_as_xlsx_beside_the_input_and_only_once(run, cli):
    workbook("in.xls", Posts=[HEADER, *ROWS])
    cli("predict", run, "in.xls", "--text", "Post")
    assert read("in.scored.xlsx")[HEADER].to_numpy().tolist() == ROWS
    assert "exists" in cli("predict", run, "in.xls", "--text", "Post", fails=True)


def test_a_semicolon_file_comes_back_as_its_owners_excel_reads_it(run, cli):
    Path("in.csv").write_bytes("text;año\r\nvermin ñandú;sí\r\n".encode("cp1252"))
    cli("predict", run, "in.csv")
    assert Path("in.scored.csv").read_bytes().decode().startswith("\ufefftext;año;hate;")
    assert pd.read_csv("in.scored.csv", sep=";", decimal=",")["hate.hate"].between(0, 1).all()


def test_typed_text_and_standard_input(run, cli, monkeypatch):
    printed = cli("predict", run, "you vermin [bold] \x1b[2J", "lovely ban").out
    assert "[bold]" in printed and "\x1b" not in printed and "neither" in printed
    monkeypatch.setattr(sys, "stdin", io.StringIO("vermin ban\r\n\nidiot ban\n"))
    table = pd.read_csv(io.StringIO(cli("predict", run, "--output", "-").out))
    assert (list(table["empty"]), table["hate"][2]) == ([False, True, False], "offensive")


def test_the_input_is_never_overwritten(source, run, cli):
    Path("link.csv").symlink_to(source)
    for output in (source, "link.csv"):
        assert "overwrite the input" in cli("predict", run, source, "--text", "Post", "--output", output, fails=True)


def test_a_missing_file_is_not_taken_for_a_post(run, cli):
    for name in ("my psots.csv", "posts.xslx", "posts.csv.gz"):
        assert "does not exist" in cli("predict", run, name, fails=True)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_rows_stream_and_a_failure_leaves_the_old_output(suffix, model):
    class Failing:
        tasks, calls = model.tasks, 0

        def predict(self, texts, batch_size):
            self.calls += 1
            assert len(texts) < 2000
            if self.calls == 2:
                raise MemoryError
            return model.predict(texts)

    Path(f"out{suffix}").write_text("earlier")
    with pytest.raises(MemoryError):
        score_file(Failing(), pd.DataFrame({"text": ["ban"] * 3000}), f"out{suffix}")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(f"out{suffix}", "earlier")]


@pytest.mark.parametrize("command", ["--help", "predict --help", "compare --help", "sweep --help", "data"])
def test_light_commands_do_not_import_torch(command):
    code = (
        "import atexit, sys; from angry.cli import main; atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    printed = subprocess.run([sys.executable, "-c", code, *command.split()], capture_output=True, text=True, check=True)
    assert printed.stdout.split()[-1] == "False"
