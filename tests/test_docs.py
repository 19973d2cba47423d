"""The notebooks and the docs' examples run, with tiny sources in place of large downloads."""

import re
import shlex
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import angry
from angry.cli import _COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, encoder, config, tmp_path):
    book = nbformat.read(path, as_version=4)
    book.cells[1].source = f"encoder, epochs = {encoder!r}, 1"
    for cell in book.cells:  # two runs in place of six, with no reports
        cell.source = cell.source.replace('"sweep", "quickstart",', '"sweep", "two.yaml", "--report=false",')
    Path("two.yaml").write_text((ROOT / "configs/sweeps/quickstart.yaml").read_text().replace("[1, 2, 3]", "[1]"))
    NotebookClient(book, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output["data"]
        for cell in book.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    ]
    assert len(shown) >= 2 and any("<table" in data.get("text/html", "") for data in shown)


def test_the_python_example_runs(encoder, vectors):
    (code,) = blocks("docs/training.md", "python")
    assert code in (ROOT / "README.md").read_text()
    exec(code.replace("google-bert/bert-base-uncased", encoder).replace("glove.6B.300d", vectors), names := {})
    assert list(names["table"]["hate"].isin(["hate", "offensive", "neither"])) == [True, True]


def test_the_plug_in_examples_run_and_their_code_is_not_imported_unasked(vectors, cli, monkeypatch, tmp_path):
    layers, use, model = blocks("docs/extending.md", "python")
    Path("mine.py").write_text(layers + model)
    Path("mine.yaml").write_text(blocks("docs/extending.md", "yaml")[0].replace("glove.6B.300d", vectors))
    monkeypatch.syspath_prepend(tmp_path)
    exec(use, names := {})
    assert names["table"].equals(names["model"].predict(["a post"]))
    quick = ["fit", "--config=mine.yaml", "--trainer.max_steps=2", "--report=false"]
    cli(*quick, "--out=composed")
    cli(*quick, "--out=own", "--model=mine.ByteModel", "--model.width=8", "--model.balancing=uncertainty")
    cli(*quick, "--out=fused", "--model=Composed", "--model.fusion=gate")
    assert angry.load("own").network.shared.width == 8
    for folder in ("composed", "own"):
        del sys.modules["mine"]
        assert "--trust-code" in cli("predict", folder, "a post", fails=True)
        assert "mine" not in sys.modules
        cli("predict", folder, "a post", "--trust-code")
    del sys.modules["mine"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_flags_in_the_docs_exist(page, cli):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    for line in (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("angry ")):
        _, command, *rest = shlex.split(line, comments=True)
        assert command in _COMMANDS
        known = cli(command, "--help").out
        assert [flag for flag in rest if re.fullmatch(r"--[\w-]+", flag) and flag not in known] == []
