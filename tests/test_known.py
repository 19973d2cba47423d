"""The published corpora: their readers, their real counts, and downloads."""

import hashlib
import os
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from angry.data import Corpora
from angry.data.collection import Collection
from angry.data.known import KNOWN, readers, sources
from angry.data.known.folder import Download, Folder
from angry.data.known.hatecheck import read_suite

# Per official split: its rows, and each label's posts, in the reader's order of labels.
COUNTS = {
    "davidson": {"train": (24783, [1430, 19190, 4163])},
    "waseem": {"train": (15712, [1910, 3046, 10756])},
    "semeval2018": {
        "train": (6838, [2544, 978, 2602, 1242, 2477, 700, 1984, 795, 2008, 361, 357]),
        "val": (886, None),
        "test": (3259, None),
    },
    "semeval2018_es": {
        "train": (3561, [1155, 415, 521, 373, 1087, 261, 378, 578, 845, 169, 175]),
        "val": (679, None),
        "test": (2854, None),
    },
    "goemotions": {
        "train": (43410, {"neutral": 14219, "grief": 77}),
        "val": (5426, {"neutral": 1766}),
        "test": (5427, {"neutral": 1787}),
    },
    "olid": {"train": (13240, [8840, 4400]), "test": (860, [620, 240])},
    "olid_targeted": {"train": (13240, [524, 3876]), "test": (860, [27, 213])},
    "olid_target": {"train": (13240, [2407, 1074, 395]), "test": (860, [100, 78, 35])},
    "mlma_target": {"train": (5647, [1089, 638, 2448, 890, 68, 514])},
    "haternet": {"train": (1000, [727, 273])},
    "stormfront": {"train": (10944, [9507, 1196])},
    "jigsaw": {"train": (6963, None)},
    "twitter_av": {"train": (31962, [29720, 2242])},
    "dynahate": {"train": (20000, {"hate": 10770}), "val": (500, {"hate": 264}), "test": (2000, {"hate": 1079})},
    "hatecheck_es": {"train": (3745, {"hateful": 2632})},
}
for language, splits in {
    "es": [(4500, 1857, 1129, 1502), (500, 222, 137, 176), (1600, 660, 423, 474)],
    "en": [(9000, 3783, 1341, 1559), (1000, 427, 219, 204), (3000, 1260, 529, 594)],
}.items():
    for split, (rows, hate, individual, aggressive) in zip(("train", "val", "test"), splits, strict=True):
        COUNTS.setdefault(f"hateval_{language}", {})[split] = (rows, [rows - hate, hate])
        COUNTS.setdefault(f"hateval_{language}_target", {})[split] = (rows, [individual, hate - individual])
        COUNTS.setdefault(f"hateval_{language}_aggression", {})[split] = (rows, [hate - aggressive, aggressive])


@pytest.mark.parametrize("name", COUNTS)
def test_real_counts(name, real_data):
    collection = Collection({"t": name}, real_data, may_download=False)
    labels, splits = collection.labels["t"], collection.sources[0].splits
    assert set(splits) == set(COUNTS[name])
    for split, (rows, expected) in COUNTS[name].items():
        counts = dict(zip(labels.names, np.nansum(labels.values[splits == split], axis=0), strict=True))
        assert (splits == split).sum() == rows
        if isinstance(expected, list):
            assert list(counts.values()) == expected
        elif expected:
            assert {label: counts[label] for label in expected} == expected


def test_real_counts_of_ids_samples_and_suites(real_data):
    lingo = readers.hatelingo_ids(Folder(sources.HATELINGO, real_data, False))
    assert (len(lingo), lingo["id"].nunique()) == (28441, 27330)
    assert list(lingo["label"].value_counts()) == [13347, 8125, 3695, 2112, 863, 170, 81, 48]
    assert len(readers.founta_ids(Folder(sources.FOUNTA, real_data, False))) in (200, 99799)
    for language, cases, hateful, kinds in (("en", 3728, 2563, 29), ("es", 3745, 2632, 27), ("it", 3690, 2583, 27)):
        suite = read_suite(language, real_data)
        assert (len(suite), (suite["label"] == "hateful").sum(), suite["functionality"].nunique()) == (
            cases,
            hateful,
            kinds,
        )
    Path("jigsaw").mkdir()
    for name, positives in (
        ("jigsaw", [465, 45, 260, 8, 251, 45]),
        ("train", [92, 12, 48, 5, 48, 10]),
        ("val", [77, 3, 45, 2, 42, 9]),
    ):
        shutil.copyfile(real_data / f"jigsaw/{name}_sample.csv", "jigsaw/train.csv")
        assert Collection({"t": "jigsaw"}, ".").labels["t"].values.sum(axis=0).tolist() == positives


def test_real_competition_tsv_files_keep_every_row(real_data):
    shutil.copytree(real_data / "hateval/competition_tsv", "hateval", copy_function=shutil.copyfile)
    Path("hateval").chmod(0o755)
    shutil.copyfile(real_data / "hateval/hateval2019_es_test.csv", "hateval/hateval2019_es_test.csv")
    assert len(Collection({"t": "hateval_es"}, ".").texts) == 4500 + 500 + 1600
    assert len(Collection({"t": {"path": "hateval/train_es.tsv", "label": "HS"}}).texts) == 4500


@pytest.mark.parametrize("name", KNOWN)
def test_every_reader_takes_its_authors_format(name):
    data = Corpora({"t": name})
    assert all(data.count("t", split) for split in ("train", "val", "test"))
    assert data.credits[0]["credit"]


def test_semeval_is_read_from_its_archive_as_from_its_files():
    shutil.copytree(Path(os.environ["ANGRY_DATA"], "semeval2018_ec"), "files/E-c")
    shutil.make_archive(f"root/semeval2018_ec/{Path(readers.SEMEVAL_ARCHIVE).stem}", "zip", "files")
    loose, packed = (Corpora({"t": "semeval2018"}, root=root).splits for root in (None, "root"))
    assert all(loose[split].texts == packed[split].texts != [] for split in loose)


def test_jigsaws_test_set_is_the_comments_that_its_competition_scored():
    folder = Path(shutil.copytree(Path(os.environ["ANGRY_DATA"], "jigsaw"), "root/jigsaw"))
    (folder / "test.csv").write_text("id,comment_text\n00e1,first\n002,unscored\n003,third\n")
    header = ",".join(["id", *readers.JIGSAW_LABELS])
    (folder / "test_labels.csv").write_text(f"{header}\n003,1,0,0,0,0,1\n002{',-1' * 6}\n00e1{',0' * 6}\n")
    test = Corpora({"t": "jigsaw"}, root="root").splits["test"]
    assert (list(test.ids), test.texts) == (["00e1", "003"], ["first", "third"])
    assert test.values["t"].tolist() == [[0] * 6, [1, 0, 0, 0, 0, 1]]


def test_hatevals_second_labels_are_missing_where_a_post_is_not_hateful():
    labels = Collection({"hate": "hateval_es", "who": "hateval_es_target", "how": "hateval_es_aggression"}).labels
    hateful = labels["hate"].values[:, 1] == 1
    assert 0 < hateful.sum() < len(hateful)
    assert (labels["who"].labelled == hateful).all() and (labels["how"].labelled == hateful).all()


def test_soft_labels_are_for_training_only():
    data = Corpora({"hate": {"corpus": "davidson", "soft_labels": True}})
    assert set(data.splits["train"].values["hate"].flat) == {0, 0.25, 0.75}
    assert set(data.splits["val"].values["hate"].flat) == {0, 1}


def test_ids_are_joined_to_the_users_text_and_fountas_retweets_dropped():
    assert [len(Collection({"t": name}).texts) for name in ("founta", "hatelingo")] == [54, 60]
    Path("mine.csv").write_text("tweet_id,text\n7,first\n8,second\n999,unknown\n")
    collection = Collection({"t": {"corpus": "founta", "texts": "mine.csv"}})
    assert (collection.texts, collection.labels["t"].names) == (["first", "second"], ["abusive", "normal"])


def test_templates_stay_on_one_side():
    data = Corpora({"hate": "hatecheck_es"})
    templates = [{(int(id) % 3, int(id) // 6) for id in posts.ids} for posts in data.splits.values()]
    assert sum(map(len, templates)) == len(set.union(*templates))


@pytest.fixture
def served(monkeypatch):
    """Davidson's address points at a loopback server, and the data folder starts empty."""
    original = Path(os.environ["ANGRY_DATA"], "davidson/labeled_data.csv")
    Path("site").mkdir()
    file = Path(shutil.copy(original, "site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="site")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        download = Download(
            f"http://127.0.0.1:{server.server_port}/{file.name}", hashlib.sha256(file.read_bytes()).hexdigest()
        )
        source = replace(sources.DAVIDSON, downloads={file.name: download})
        monkeypatch.setitem(KNOWN, "davidson", replace(KNOWN["davidson"], source=source))
        monkeypatch.setenv("ANGRY_DATA", "root")
        yield file
        server.shutdown()


def test_fit_fetches_what_is_missing_once(served, cli):
    assert "angry data download" in cli("data", "show", "davidson", fails=True)
    assert "Terms: MIT" in cli("fit", "--config=majority", "--report=false").err
    served.unlink()
    assert "60 rows" in cli("data", "download", "davidson").out


@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda file: file.write_text("cut"), "checksum differs"), (Path.unlink, "404")]
)
def test_a_bad_download_leaves_nothing(spoil, cause, served, cli):
    spoil(served)
    assert cause in cli("data", "download", "davidson", fails=True)
    assert not list(Path("root/davidson").iterdir())


def test_angry_data_lists_shows_and_says_where_to_ask(cli):
    assert set(KNOWN) <= set(cli("data").out.split())
    shown = cli("data", "show", "olid_target", "--plot", "olid.png").out
    assert ["individual", "15", "15", "30"] in [line.split()[:4] for line in shown.splitlines()]
    assert Path("olid.png").read_bytes().startswith(b"\x89PNG")
    message = cli("data", "download", "olid", "--root", "empty", fails=True)
    assert "empty/olid" in message and "https://" in message


def test_dynahates_copies_of_hatecheck_are_not_trained_on(tmp_path):
    shutil.copytree(os.environ["ANGRY_DATA"], tmp_path / "data")
    before = Corpora({"hate": "dynahate"}).splits["train"].texts
    with (tmp_path / "data/hatecheck/test_suite_cases.csv").open("a") as suite:
        suite.write(f"999,f0,{before[0].upper()}. ,hateful,women,0-0\n")
    assert Corpora({"hate": "dynahate"}, root=str(tmp_path / "data")).splits["train"].texts == before[1:]


def test_a_cut_off_download_with_no_checksum_leaves_nothing(served, cli, monkeypatch):
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, file, client: client.write(file.read(500)))
    downloads = KNOWN["davidson"].source.downloads
    downloads[served.name] = replace(downloads[served.name], sha256=None)
    assert "Try again" in cli("data", "download", "davidson", fails=True)
    assert not list(Path("root/davidson").iterdir())
