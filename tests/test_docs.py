"""The notebooks and the docs' examples run, with tiny sources in place of large downloads."""

import io
import json
import re
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
import synthetic
import yaml
from nbclient import NotebookClient
from PIL import Image, ImageDraw

import angry
from angry.models import hub
from angry.serving import page as demo

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MEASUREMENTS = ("results.md", "performance.md")  # their commands are hours of real training


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("angry "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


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
    for command, *rest in commands(page) if page.name in MEASUREMENTS else []:
        known = cli(command, "--help").out + cli("fit", "--help").out
        assert [flag for flag in rest if re.fullmatch(r"--[\w-]+", flag) and flag not in known] == []


@pytest.fixture
def readers_files(run, encoder, monkeypatch):
    """What the docs take their reader to have. Serving and uploading have tests of their own."""
    table = synthetic.posts(90, seed=3).rename(columns={"text": "post", "hate": "verdict", "target": "group"})
    table = table.assign(text=table["post"], identity=table["group"])
    for name in ("posts", "mine", "more", "italiano"):
        table.to_excel(f"{name}.xlsx", index=False)
        table.head(3).to_csv(f"{name}.csv", index=False)
    Path("mine.yaml").write_text(blocks("docs/quickstart.md", "yaml")[0])
    ImageDraw.Draw(bird := Image.new("L", (400, 400), "white")).ellipse((10, 10, 390, 390), "black")
    bird.save("bird.png")
    synthetic.translator(encoder).save_pretrained(shutil.copytree(encoder, "Helsinki-NLP/opus-mt-it-en"))
    monkeypatch.setattr(hub, "upload", lambda folder, repository, private: repository)
    monkeypatch.setattr(demo, "serve", lambda *_: None)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page.name not in MEASUREMENTS], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run_in_order(page, readers_files, run, encoder, vectors, cli, monkeypatch):
    steps = commands(page)
    made = {step[step.index("--out") + 1] for step in steps if "--out" in step}
    for name in {"MODEL", "RUN", "runs/first", "runs/a", "runs/b", "runs/c"} - made:
        shutil.copytree(run, name)
    tiny = ["--trainer.max_epochs=1", f"--model.encoder={encoder}", f"--model.vectors={vectors}", "--report=false"]
    for step in steps:
        if "<" in step:
            monkeypatch.setattr(sys, "stdin", io.StringIO("a post\n"))
            step = step[: step.index("<")]
        if step[0] in ("fit", "sweep", "distill") and "--resume" not in step:
            step = step + tiny + ["--count=2"] * (step[0] == "sweep")
        cli(*step)
        for flag, path in pairwise(step):
            assert flag not in ("--out", "--output", "--changes", "--plot") or path == "-" or Path(path).exists()


@pytest.mark.parametrize("page", ["docs/data.md", "docs/training.md"])
def test_a_pages_first_config_trains(page, readers_files, encoder, vectors, cli):
    tiny = ["--trainer.max_steps=1", f"--model.encoder={encoder}", f"--model.vectors={vectors}", "--report=false"]
    cli("fit", f"--config={json.dumps(yaml.safe_load(blocks(page, 'yaml')[0]))}", "--out=run", *tiny)
    assert list(angry.load("run").tasks) == ["hate", "emotion"]


def test_the_prediction_example_runs(run):
    shutil.copytree(run, "runs/quickstart")
    exec(blocks("docs/serving.md", "python")[0], names := {})
    assert len(names["table"]) == 2
