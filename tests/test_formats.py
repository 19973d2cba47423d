"""What an earlier version saved must open, whole. Never write these fixtures again; add new ones beside them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import angry

FORMAT_1 = Path(__file__).parent / "fixtures" / "format1"
EXPECTED = pd.read_json(FORMAT_1 / "expected.jsonl", lines=True, dtype=False)


@pytest.mark.parametrize("name", EXPECTED["model"].unique())
def test_a_format_1_model_predicts_as_it_did(name):
    """The ensemble holds one model of every class, each of which also opens alone."""
    expected = EXPECTED[EXPECTED["model"] == name].dropna(axis="columns", how="all").reset_index(drop=True)
    table = angry.load(FORMAT_1 / name).predict(expected["text"])
    tolerance = 0.02 if name == "int8" else 1e-4
    pd.testing.assert_frame_equal(
        table.select_dtypes("float"),
        expected.select_dtypes("float")[table.select_dtypes("float").columns],
        atol=tolerance,
    )
    assert name == "int8" or list(table["hate"]) == list(expected["hate"])


def test_a_format_1_run_is_compared_reported_and_repeated(cli):
    shutil.copytree(FORMAT_1 / "run", "run")
    before = cli("compare", "run", "--format=csv").out
    cli("report", "run")
    cli("fit", "--config=run/config.yaml", "--out=again")
    assert Path("run/report.html").is_file()
    assert cli("compare", "again", "--format=csv").out == before
