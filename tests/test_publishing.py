"""The report, the model card, the Hub and the demo page."""

import base64
import io
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import synthetic
from huggingface_hub import ModelCard
from huggingface_hub.utils import filter_repo_objects
from PIL import Image

import angry
from angry.serving import page


def test_the_report_is_one_file_with_every_part(run):
    html = (run / "report.html").read_text()
    assert not re.search(r"<script|<link|(src|href)=\"(?!data:)", html)
    parts = [
        "Training loss",
        "Validation loss",
        "Confusion matrix",
        "Precision and recall",
        "Reliability",
        "Gates",
        "Word cloud",
    ]
    parts += [f"Predicted {task}, in % of each predicted hate class" for task in ("emotion", "target")]
    assert set(parts) <= set(re.findall(r'<img alt="([^"]+)"', html))


def test_posts_and_labels_are_escaped_and_errors_blurred(config, cli):
    table = synthetic.posts(60)
    table.assign(text="<script>x</script> " + table["text"], hate="$\\bad<i>" + table["hate"] + "$").to_csv("a.csv")
    cli(
        "fit",
        "-c",
        config,
        "--model=Majority",
        "--data.corpora={hate: {path: a.csv, label: hate}}",
        "--out=run",
        "--report",
    )
    html = Path("run/report.html").read_text()
    assert "<script" not in html and "<i>" not in html
    assert html.count("&lt;script&gt;x") == html.count('"Show"><span>&lt;script&gt;x') == 8
    assert "<i>" not in Path("run/model/README.md").read_text()


def test_word_clouds_keep_inside_a_mask(run, cli):
    mask = Image.new("RGBA", (200, 100))
    mask.paste("black", (0, 0, 100, 100))
    mask.save("mask.png")
    shutil.copytree(run, "run")
    cli("report", "run", "--mask=mask.png")
    cli("report", "run", "--output=masked.html")  # the run keeps its mask
    encoded = re.search(r'alt="Word cloud" src="data:image/png;base64,([^"]+)', Path("masked.html").read_text())[1]
    cloud = np.array(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("L"))
    assert cloud[:, :100].min() < 200 and cloud[:, 102:].min() == 255
    assert "Cannot read the mask" in cli("report", run, "--mask=masked.html", fails=True)


def test_the_card_gives_terms_and_every_seed_and_no_folder_names(config, cli, vectors):
    for seed in (11, 12):
        cli(
            "fit",
            "-c",
            config,
            "--model=CNN",
            "--data.corpora={hate: davidson}",
            f"--seed_everything={seed}",
            f"--out=sweep/{seed}",
        )
        Path(f"sweep/{seed}.log").touch()
    cli("report", "sweep/11")
    card = ModelCard.load("sweep/11/model/README.md")
    assert card.data.library_name == "angry"
    assert all(
        part in card.text
        for part in ("ICWSM 2017", "Terms: MIT", "| 11 | none |", "| 12 | none |", "tiny.txt", " steps in ")
    )
    assert str(Path(vectors).parent) not in card.text


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the Hub's client: a repository is a folder."""
    private = {"me/open": False}

    class Address(str):
        repo_id = property(str)

    class Api:
        def create_repo(self, name, **options):
            private.setdefault(name, options["private"])
            return Address(name)

        def model_info(self, name):
            return SimpleNamespace(private=private[name])

        def upload_folder(self, repo_id, folder_path, delete_patterns=()):
            remote = Path("hub", repo_id)
            files = [file.relative_to(remote).as_posix() for file in remote.rglob("*") if file.is_file()]
            for name in filter_repo_objects(files, allow_patterns=delete_patterns):
                (remote / name).unlink()
            shutil.copytree(folder_path, remote, dirs_exist_ok=True)

    monkeypatch.setattr("huggingface_hub.HfApi", Api)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file: Path("hub", name, file).read_bytes())
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name: Path("hub", name))
    return private


def test_a_pushed_model_is_private_and_loads_by_its_id(hub, run, model, cli):
    cli("export", run, "--int8", "--output=earlier")
    cli("push", "earlier", "me/detector")
    cli("push", run, "me/detector")
    assert hub["me/detector"] and "## Limits" in Path("hub/me/detector/README.md").read_text()
    assert not list(Path("hub").rglob("*.csv"))
    pd.testing.assert_frame_equal(angry.load("me/detector").predict("you vermin"), model.predict("you vermin"))
    assert "is public" in cli("push", run, "me/open", fails=True)
    assert "no angry model" in cli("predict", "me/absent", "a post", fails=True)


def test_the_page_explains_a_post_and_scores_a_spreadsheet(model, tmp_path, monkeypatch):
    from gradio_client import Client, handle_file

    demo = page.build_page(model, tmp_path)
    address = page.launch(demo, "127.0.0.1", None)
    try:
        client = Client(address, verbose=False, analytics_enabled=False)
        html = client.predict("<script>x</script> you vermin", api_name="/explain")
        pd.DataFrame({"Post": ["you vermin", "lovely ban"]}).to_excel("in.xlsx", index=False)
        scored, _ = client.predict(handle_file("in.xlsx"), "post", "", api_name="/score")
        _, complaint = client.predict(handle_file("in.xlsx"), "<b>", "", api_name="/score")
        monkeypatch.setattr(page, "MAX_ROWS", 1)
        _, refusal = client.predict(handle_file("in.xlsx"), "post", "", api_name="/score")
    finally:
        demo.close()
    assert not demo.analytics_enabled
    assert "&lt;script&gt;" in html and all(task in html for task in model.tasks)
    assert pd.read_excel(scored)[["Post", "hate"]].to_numpy().tolist() == [
        ["you vermin", "hate"],
        ["lovely ban", "neither"],
    ]
    assert "has no column &#34;&lt;b&gt;&#34;" in complaint and "has 2 rows" in refusal


@pytest.mark.parametrize(
    ("package", "command", "extra"),
    [
        ("gradio", ["serve"], "serve"),
        ("captum.attr", ["explain", "a post"], "explain"),
        ("wandb", ["fit", "--wandb"], "wandb"),
        ("torchjd", ["fit", "--model.balancing=pcgrad"], "balancing"),
    ],
)
def test_a_missing_extra_names_the_install_command(package, command, extra, run, config, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    name, *rest = command
    assert f'pip install ".[{extra}]"' in cli(name, f"--config={config}" if name == "fit" else run, *rest, fails=True)
