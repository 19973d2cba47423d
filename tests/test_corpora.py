"""Labels, splits and the audit, on users' own tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st

from angry.core.errors import AngryError
from angry.data import Corpora
from angry.data.collection import Collection
from angry.data.duplicates import clusters
from angry.data.splits import Splitting


def labels_of(cells, **options):
    table = pd.DataFrame({"text": range(len(cells)), "label": cells}, dtype=object)
    labels = Collection({"t": {"path": table, **options}}).labels["t"]
    return [None if np.isnan(row).all() else "+".join(np.array(labels.names)[row == 1]) for row in labels.values]


def ids(data, split, task="hate"):
    posts = data.splits[split]
    return [id for id, labelled in zip(posts.ids, posts.labelled[task], strict=True) if labelled]


def test_spellings_of_a_label_are_one_class():
    assert labels_of(["Hate", "hate ", "HATE", "hate", "None", "None", ""]) == ["hate"] * 4 + ["None"] * 2 + [None]
    assert labels_of([1, "1.0", 1.0, "0", "0,0"]) == ["1", "1", "1", "0", "0"]


def test_labels_can_be_renamed_merged_dropped_and_missing():
    options = {"labels": {0: "bad", 1: "bad", "spam": None}, "missing": ["?"]}
    assert labels_of([0, 1, "fine", "fine", "spam", "?"], **options) == ["bad", "bad", "fine", "fine", None, None]
    assert labels_of(["a; b", "b", ["a"], []], separator=";") == ["a+b", "b", "a", ""]


def test_lists_as_pandas_prints_them_are_lists_and_multi_hot_ones_are_refused():
    assert labels_of(["['a', 'b']", "['a' 'b']", '["b"]', "[]"]) == ["a+b", "a+b", "b", ""]
    for cells in ([[1, 0], [1, 1]], ["[0, 1]", "[0. 0.]"]):
        with pytest.raises(AngryError, match="lists of 0 and 1"):
            labels_of(cells)


def test_a_test_file_with_other_label_names_is_refused():
    train, test = synthetic.posts(60), synthetic.posts(30, seed=1)
    with pytest.raises(AngryError, match="test posts that no training post has: 0, 1"):
        Corpora({"hate": {"path": train, "test_path": test.assign(hate=test["joy"]), "label": "hate"}})


@pytest.mark.parametrize("folds", [None, 3])
def test_a_group_stays_on_one_side_across_merged_files(folds):
    files = [synthetic.posts(120, seed).assign(author=np.arange(120) // 3 + 10 * seed) for seed in range(2)]
    authors = {text: author for file in files for text, author in zip(file["text"], file["author"], strict=True)}
    data = Corpora({"hate": [{"path": file, "label": "hate", "group": "author"} for file in files]}, folds=folds)
    sides = [{authors[text] for text in posts.texts} for posts in data.splits.values()]
    assert (sum(map(len, sides)), sum(map(len, data.splits.values()))) == (50, 240)


def test_tasks_that_read_different_columns_of_one_file_share_its_split():
    table = synthetic.posts(120).assign(clean=synthetic.posts(120, seed=1)["text"])
    data = Corpora({"hate": {"path": table, "label": "hate"}, "joy": {"path": table, "text": "clean", "label": "joy"}})
    assert all(ids(data, split) == ids(data, split, "joy") for split in data.splits)


def test_a_mistyped_label_is_reported_with_its_row():
    with pytest.raises(AngryError, match=r'row 3: the label "htae" is on this row alone. Did you mean "hate"'):
        labels_of(["hate", "hate", "htae", "fine", "fine"])


def test_corpora_merge_into_one_task_under_a_mapping():
    toxic = dict.fromkeys(["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"], "bad")
    parts = [
        {"corpus": "davidson", "labels": {"hate": "bad", "offensive": "bad", "neither": "fine"}},
        {"corpus": "jigsaw", "labels": toxic, "otherwise": "fine"},
    ]
    collection = Collection({"abuse": parts})
    labels = collection.labels["abuse"]
    assert (labels.names, labels.values[:60].sum(axis=0).tolist()) == (["bad", "fine"], [40, 20])
    assert (labels.values.sum(axis=1) == 1).all()
    assert len(set(collection.ids)) == 120


def test_folds_are_stratified_and_cover_every_post_once(posts_file):
    folds = [Corpora(synthetic.corpora(posts_file), folds=5, fold=fold) for fold in range(5)]
    assert sorted(id for data in folds for id in ids(data, "test")) == sorted(synthetic.posts()["id"])
    for data in folds:
        assert data.splits["test"].values["hate"].sum(axis=0).tolist() == [16, 16, 16]
        assert sum(map(len, data.splits.values())) == 240 and len(data.splits["val"]) == 18
        assert set(ids(data, "test", "target")) <= set(ids(data, "test"))


def test_a_rare_label_of_a_multilabel_task_reaches_every_split():
    table = synthetic.posts(300).assign(rare=[1] * 10 + [0] * 290)
    for seed in range(5):
        data = Corpora({"emotion": {"path": table, "label": ["anger", "joy", "rare"]}}, split_seed=seed)
        assert [posts.values["emotion"][:, 2].sum() for posts in data.splits.values()] == [7, 1, 2]


def test_copies_stay_on_one_side():
    table = synthetic.posts(90)
    copies = table.assign(id="rt-" + table["id"], text="RT @someone: " + table["text"].str.upper() + " http://t.co/x")
    data = Corpora({"hate": {"path": pd.concat([table, copies]), "label": "hate"}})
    for split in data.splits:
        assert {id.removeprefix("rt-") for id in ids(data, split)} == {id for id in ids(data, split) if "rt" not in id}


def test_held_out_posts_leave_every_tasks_training_whatever_is_switched_on():
    hate, emotion = synthetic.posts(90), synthetic.posts(90, seed=1)
    hate["split"] = emotion["split"] = ["train"] * 70 + ["val"] * 10 + ["test"] * 10
    hate.loc[0, "text"], emotion.loc[0, "text"] = "@a " + emotion["text"][89], "@b " + hate["text"][89]
    hate.loc[1, "text"] = hate["text"][88]
    corpora = {
        "hate": {"path": hate, "label": "hate", "split": "split"},
        "emotion": {"path": emotion, "label": "joy", "split": "split"},
    }
    joint, alone = Corpora(corpora), Corpora(corpora, auxiliary=[])
    assert joint.left_out == {"hate": 2, "emotion": 1}
    assert ids(joint, "train") == ids(alone, "train") == list(hate["id"][2:70])
    assert ids(joint, "test") == list(hate["id"][80:])


def test_retweets_cut_short_are_not_trained_on_when_their_original_is_tested():
    post = "the quick brown fox jumps over the lazy dog and then runs far into the woods to rest a while"
    cut, other = [f"RT @a: {post[:end]}…" for end in (75, 85)], f"RT @a: not {post[:75]}…"
    train, test = synthetic.posts(60), synthetic.posts(30, seed=1)
    train.loc[:2, "text"], test.loc[0, "text"] = [*cut, other], post
    data = Corpora({"hate": {"path": train, "test_path": test, "label": "hate"}})
    assert set(train["text"]) - {*data.splits["train"].texts, *data.splits["val"].texts} == set(cut)


def test_separate_files_are_the_splits():
    for seed, name in enumerate(("train", "test")):
        synthetic.posts(60, seed).to_csv(f"{name}.csv")
    data = Corpora({"hate": {"path": "train.csv", "test_path": "test.csv", "label": "hate"}})
    assert data.splits["test"].texts == list(synthetic.posts(60, 1)["text"])
    assert (data.count("hate", "train"), data.count("hate", "val")) == (54, 6)


def test_validation_posts_come_from_their_own_file_or_are_a_share_of_training():
    train, val = synthetic.posts(150), synthetic.posts(30, seed=1)
    given = Corpora({"hate": {"path": train, "val_path": val, "label": "hate"}})
    assert (given.splits["val"].texts, given.count("hate", "train")) == (list(val["text"]), 120)
    drawn = Corpora({"hate": {"path": train, "label": "hate"}}, val_share=0.25)
    assert [drawn.count("hate", split) for split in ("train", "val", "test")] == [90, 30, 30]


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from(["", *"abcdefgh"]), st.integers(0, 2)), min_size=1, max_size=80
    ),
    st.integers(0, 99),
    st.sampled_from([None, 2, 5]),
)
def test_splits_never_share_a_group_or_a_copy(rows, seed, folds):
    texts, groups, classes = (np.array(column) for column in zip(*rows, strict=True))
    given_splits, cluster = np.full(len(rows), "train", dtype=object), clusters(list(map(str, texts)), list(groups))
    splits = Splitting(folds, None, seed, 0.2, 0.1).assign(given_splits, cluster, np.eye(3)[classes], primary=True)
    assert set(splits) <= {"train", "val", "test"}
    for same in [*(texts == text for text in set(texts)), *(groups == group for group in set(groups) - {""})]:
        assert len(set(splits[same])) == 1


def test_the_audit_reports_duplicates_conflicts_and_overlap(cli):
    first = [["good day", "a"], ["RT @x: Good day!", "b"], ["so it goes", "a"], ["So it goes", "A"], ["=alone", "b"]]
    pd.DataFrame(first, columns=["text", "label"]).to_csv("first.csv")
    pd.DataFrame({"text": ["=alone", "other"]}).to_csv("second.csv")
    lines = [
        line.split() for line in cli("audit", "first.csv", "second.csv", "--output", "copies.csv").out.splitlines()
    ]
    assert ["first.csv", "5", "4", "2"] in lines
    assert ["file", "1", "1", "2"] in lines
    assert ["first.csv", "second.csv", "1", "1"] in lines
    copies = pd.read_csv("copies.csv")
    assert (list(copies["copy"]), list(copies["conflict"])) == ([1, 1, 2, 2, 3, 3], [True] * 2 + [False] * 4)
    assert "overwrite the input" in cli("audit", "first.csv", "--output", "first.csv", fails=True)
    Path("a.yaml").write_text("data: {corpora: {hate: {path: first.csv, test_path: copies.csv, label: text}}}")
    assert "overwrite the input" in cli("audit", "--config=a.yaml", "--output=copies.csv", fails=True)
    Path("lines.txt").write_text("good day\nGood day!\n")
    assert "lines.txt 2 2 1" in " ".join(cli("audit", "lines.txt").out.split())
    assert "goemotions" in cli("audit", "--config", "davidson").out


@pytest.mark.parametrize("mark", ["n/a", "N/A", "#N/A", "-", "—", "?"])
def test_a_mark_for_not_coded_does_not_become_a_class_unasked(mark):
    table = synthetic.posts().replace({"target": {"": mark}})
    with pytest.raises(AngryError, match=r'row \d+: the label .* may mean "not labelled"'):
        Corpora({"target": {"path": table, "label": "target"}})
    for options, count in (({"missing": [mark]}, 2), ({"labels": {mark: mark}}, 3)):
        assert (
            len(Corpora({"target": {"path": table, "label": "target", **options}}).tasks["target"]["labels"]) == count
        )
