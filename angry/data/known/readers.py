"""A reader for each published corpus, in its authors' format."""

import pandas as pd

from angry.core.errors import AngryError
from angry.core.paths import shipped
from angry.data.known.folder import Folder, members
from angry.data.known.formats import (
    by_pattern,
    in_splits,
    named,
    unpacked,
    with_header,
    with_users_texts,
    without_header,
)
from angry.data.tables import open_table
from angry.text.patterns import RETWEET

SAMPLE_EMOTIONS = ("anger", "disgust", "fear", "joy", "sadness")
SEMEVAL_EMOTIONS = (
    *("anger", "anticipation", "disgust", "fear", "joy", "love"),
    *("optimism", "pessimism", "sadness", "surprise", "trust"),
)
GO_EMOTIONS = (
    *("admiration", "amusement", "anger", "annoyance", "approval", "caring", "confusion", "curiosity", "desire"),
    *("disappointment", "disapproval", "disgust", "embarrassment", "excitement", "fear", "gratitude", "grief", "joy"),
    *("love", "nervousness", "optimism", "pride", "realization", "relief", "remorse", "sadness", "surprise", "neutral"),
)
JIGSAW_LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
DYNAHATE_FILE = "Dynamically Generated Hate Dataset v0.2.3.csv"
SEMEVAL_ARCHIVE = "SemEval2018-Task1-all-data.zip"
_BINARY = {"0": "not_hate", "1": "hate"}


def sample(folder: Folder) -> pd.DataFrame:
    return with_header(shipped("data") / "sample.csv", "text", "hate", "target", *SAMPLE_EMOTIONS, id="id")


def davidson(folder: Folder) -> pd.DataFrame:
    votes = {"hate_speech": "votes.hate", "offensive_language": "votes.offensive", "neither": "votes.neither"}
    posts = with_header(folder.file("labeled_data.csv"), "tweet", "class", *votes, id="")
    labels = named(posts["class"], {"0": "hate", "1": "offensive", "2": "neither"})
    return posts.rename(columns=votes).assign(label=labels)


def waseem(folder: Folder) -> pd.DataFrame:
    retrieved = folder.find("retrieved_tweets.txt")
    if retrieved and folder.texts is None:
        return by_pattern(retrieved, r"\d+ (?P<id>\d+) (?P<text>.*) (?P<label>\w+)", "number, id, text and label")
    return with_users_texts(without_header(folder.file("NAACL_SRW_2016.csv"), ["id", "label"]), folder)


def founta_ids(folder: Folder) -> pd.DataFrame:
    file = folder.file("hatespeech_labels.csv", "hatespeech_labels*.csv")
    return open_table(file, ["tweet_id", "label"]).select(["tweet_id", "label"]).rename(columns={"tweet_id": "id"})


def founta(folder: Folder) -> pd.DataFrame:
    posts = with_users_texts(founta_ids(folder), folder)
    return posts[[not RETWEET.match(text.lstrip()) for text in posts["text"]]]


def hatelingo_ids(folder: Folder) -> pd.DataFrame:
    """The key-phrase part, whose file names start with the category."""
    archive = folder.file("hate_speech_icwsm18.tar.gz")
    files = members(archive, lambda name: name.parent.name == "twitter_key_phrase_based_datasets")
    rows = [(id, name.stem.split("_")[0]) for name in sorted(files) for id in files[name].decode().split()[1:]]
    ids = pd.DataFrame(rows, columns=["id", "label"], dtype=object)
    full = {"ethn": "ethnicity", "nation": "nationality", "rel": "religion", "sexorient": "sexual_orientation"}
    return ids.replace({"label": full})


def hatelingo(folder: Folder) -> pd.DataFrame:
    return with_users_texts(hatelingo_ids(folder), folder)


def semeval2018(language: str, folder: Folder) -> pd.DataFrame:
    def read(part: str) -> pd.DataFrame:
        name = f"2018-E-c-{language}-{part}.txt"
        if file := folder.find(name, f"**/{name}"):
            return with_header(file, "Tweet", *SEMEVAL_EMOTIONS, id="ID", quoted=False)
        with unpacked(folder.file(SEMEVAL_ARCHIVE), name) as file:
            return with_header(file, "Tweet", *SEMEVAL_EMOTIONS, id="ID", quoted=False)

    posts = in_splits(train=read("train"), val=read("dev"), test=read("test-gold"))
    return posts.assign(text=posts["text"].str.replace("\\n", "\n"))


def goemotions(folder: Folder) -> pd.DataFrame:
    def read(part: str) -> pd.DataFrame:
        return without_header(folder.file(f"{part}.tsv"), ["text", "numbers", "id"], "\t")

    posts = in_splits(train=read("train"), val=read("dev"), test=read("test"))
    present = [set(cell.split(",")) for cell in posts["numbers"]]
    return posts.assign(**{name: [str(n) in own for own in present] for n, name in enumerate(GO_EMOTIONS)})


def olid(folder: Folder) -> pd.DataFrame:
    levels = {
        "a": {"OFF": "offensive", "NOT": "not_offensive"},
        "b": {"TIN": "targeted", "UNT": "untargeted"},
        "c": {"IND": "individual", "GRP": "group", "OTH": "other"},
    }
    train = with_header(folder.file("olid-training-v1.0.tsv"), "tweet", *(f"subtask_{x}" for x in levels), id="id")
    test = with_header(folder.file("testset-levela.tsv"), "tweet", id="id")  # holds the posts of B and C too
    for level in levels:
        labels = without_header(folder.file(f"labels-level{level}.csv"), ["id", "label"])
        test[f"subtask_{level}"] = test["id"].map(labels.set_index("id")["label"]).fillna("NULL")
    posts = in_splits(train=train, test=test)
    return posts.assign(**{x: named(posts[f"subtask_{x}"], {**names, "NULL": ""}) for x, names in levels.items()})


def mlma(folder: Folder) -> pd.DataFrame:
    with unpacked(folder.file("hate_speech_mlma.zip"), "en_dataset_with_stop_words.csv") as file:
        return with_header(file, "tweet", "target", id="HITId")


def hateval(language: str, folder: Folder) -> pd.DataFrame:
    def read(part: str) -> pd.DataFrame:
        file = folder.file(f"hateval2019_{language}_{part}.csv", f"**/{part}_{language}.tsv")
        return with_header(file, "text", "HS", "TR", "AG", id="id", quoted=file.suffix == ".csv")

    posts = in_splits(train=read("train"), val=read("dev"), test=read("test"))
    labels = named(posts["HS"], _BINARY)
    hateful = (labels == "hate").to_numpy()  # the files hold 0 where these questions were never asked
    return posts.assign(
        label=labels,
        target=named(posts["TR"], {"0": "group", "1": "individual"}).where(hateful, ""),
        aggression=named(posts["AG"], {"0": "not_aggressive", "1": "aggressive"}).where(hateful, ""),
    )


def haternet(folder: Folder) -> pd.DataFrame:
    file = folder.file("labeled_corpus_6K.txt", "*.jsonl")
    if file.suffix == ".txt":
        posts = by_pattern(
            file, r"id=(?P<id>\d+);\|\|;(?P<text>.*);\|\|;(?P<label>[01])\s*", "id=...;||;text;||;0 or 1"
        )
    else:
        posts = open_table(file, ["data", "label"]).select(["data", "label"]).rename(columns={"data": "text"})
        posts["id"] = posts.index.map(str)
    return posts.assign(label=named(posts["label"], {**_BINARY, "NOT_HS": "not_hate", "HS": "hate"}))


def stormfront(folder: Folder) -> pd.DataFrame:
    archive = folder.file("hate-speech-dataset.tar.gz")
    with unpacked(archive, "annotations_metadata.csv") as file:
        posts = open_table(file, ["file_id", "label"]).select(["file_id", "label"]).rename(columns={"file_id": "id"})
    files = members(archive, lambda name: name.parent.name == "all_files")
    texts = posts["id"].map({name.stem: content.decode() for name, content in files.items()})
    if texts.isna().any():
        raise AngryError(f"{archive} lacks some of its sentences. Delete it and download it again.")
    labels = named(posts["label"], {"hate": "hate", "noHate": "not_hate", "relation": "", "idk/skip": ""})
    return posts.assign(text=texts, label=labels, group=posts["id"].str.partition("_")[0])


def jigsaw(folder: Folder) -> pd.DataFrame:
    first = folder.file("train.csv", "*sample.csv")
    files = [first] if first.name == "train.csv" else sorted(folder.path.glob("*sample.csv"))
    posts = pd.concat(with_header(file, "comment_text", *JIGSAW_LABELS, id="id") for file in files)
    posts = posts.drop_duplicates("id")
    if not (answers := folder.find("test_labels.csv")):
        return posts
    labels = open_table(answers, ["id", *JIGSAW_LABELS]).select(["id", *JIGSAW_LABELS])
    scored = labels[labels["toxic"] != "-1"]  # the competition did not score the others
    return in_splits(train=posts, test=with_header(folder.file("test.csv"), "comment_text", id="id").merge(scored))


def twitter_av(folder: Folder) -> pd.DataFrame:
    posts = with_header(folder.file("train_E6oV3lV.csv", "train*.csv"), "tweet", "label", id="id")
    return posts.assign(label=named(posts["label"], _BINARY))


def dynahate(folder: Folder) -> pd.DataFrame:
    def read(part: str) -> pd.DataFrame:
        posts = with_header(folder.file(f"{part}.csv"), "text", "label")
        return posts.assign(id=f"{part}-" + posts["id"])

    file = folder.file(DYNAHATE_FILE, "train.csv")
    if file.name == DYNAHATE_FILE:
        posts = with_header(file, "text", "label", "split", "acl.id.matched", id="acl.id")
        # An original and its perturbation differ by a few words, and name each other.
        pairs = zip(posts["id"], posts["acl.id.matched"], strict=True)
        posts["group"] = [id if other in ("", "NA") else min(id, other) for id, other in pairs]
    else:
        posts = in_splits(train=read("train"), val=read("dev"), test=read("test"))
    return posts.assign(label=named(posts["label"], {"hate": "hate", "nothate": "not_hate"}))


def hatecheck_es(folder: Folder) -> pd.DataFrame:
    file = folder.file("hatecheck_cases_final_spanish.csv")
    posts = with_header(file, "test_case", "label_gold", "target_ident", "templ_id", id="mhc_case_id")
    target = posts["target_ident"].where(posts["label_gold"] == "hateful", "")
    return posts.assign(label=posts["label_gold"], target=target, group=posts["templ_id"])
