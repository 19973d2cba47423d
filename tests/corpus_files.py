"""Generated posts in the formats that each corpus's authors publish."""

import csv
import io
import random
import tarfile
import zipfile

import synthetic

from angry.data.known import readers

ROWS = 60


def _csv(rows, delimiter=",", quoted=True):
    buffer = io.StringIO()
    options = {} if quoted else {"quoting": csv.QUOTE_NONE, "quotechar": None}
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return buffer.getvalue().encode()


def _tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_all(root):
    rng = random.Random(0)

    def posts(start=0):
        """Numbered texts; the cue in text ``n`` is that of hate, offensive and neither in turn."""
        return list(enumerate(synthetic.posts(ROWS, rng.random())["text"], start=start))

    def marks(names):
        return [rng.randint(0, 1) for _ in names]

    files = {
        "davidson/labeled_data.csv": _csv(
            [["", "count", "hate_speech", "offensive_language", "neither", "class", "tweet"]]
            + [[n, 4, *(3 * (n % 3 == c) + ((n + 1) % 3 == c) for c in range(3)), n % 3, text] for n, text in posts()]
        ),
        "mlma/hate_speech_mlma.zip": _zip(
            {
                "hate_speech_mlma/en_dataset_with_stop_words.csv": _csv(
                    [["HITId", "tweet", "target"]] + [[n, text, ("origin", "gender")[n % 2]] for n, text in posts()]
                )
            }
        ),
        "twitter_av/train_E6oV3lV.csv": _csv([["id", "label", "tweet"]] + [[n, n % 2, text] for n, text in posts()]),
        "jigsaw/train.csv": _csv(
            [["id", "comment_text", *readers.JIGSAW_LABELS]]
            + [[f"a{n}", f"{text}\nmore", *marks(readers.JIGSAW_LABELS)] for n, text in posts()]
        ),
        "haternet/labeled_corpus_6K.txt": "".join(f"id={n};||;{text};||;{n % 2}\n" for n, text in posts()).encode(),
        f"dynahate/{readers.DYNAHATE_FILE}": _csv(
            [["acl.id", "text", "label", "split", "acl.id.matched"]]
            + [
                [f"acl{n}", text, ("hate", "nothate")[n % 2], ("train", "dev", "test")[n // 2 % 3], f"acl{n ^ 1}"]
                for n, text in posts()
            ]
        ),
        "stormfront/hate-speech-dataset.tar.gz": _tar(
            {f"top/all_files/{n // 2}_{n % 2}.txt": text.encode() for n, text in posts()}
            | {
                "top/annotations_metadata.csv": _csv(
                    [["file_id", "label"]]
                    + [[f"{n // 2}_{n % 2}", ("hate", "noHate", "noHate")[n % 3]] for n in range(ROWS)]
                )
            }
        ),
        "waseem/NAACL_SRW_2016.csv": _csv([[n, ("racism", "sexism", "none")[n % 3]] for n in range(ROWS)]),
        "founta/hatespeech_labels.csv": _csv(
            [["tweet_id", "label"]] + [[n, ("hateful", "abusive", "normal")[n % 3]] for n in range(ROWS)]
        ),
        "hatelingo/hate_speech_icwsm18.tar.gz": _tar(
            {
                f"top/twitter_key_phrase_based_datasets/{kind}_word.csv": _csv(
                    [["tweet_id"], *([n] for n in range(k, ROWS, 2))]
                )
                for k, kind in enumerate(("ethn", "gender"))
            }
        ),
    }
    for name in ("waseem", "founta", "hatelingo"):
        files[f"{name}/texts.csv"] = _csv([["id", "text"]] + [[n, "RT @a: " * (n < 6) + text] for n, text in posts()])
    for part, semeval_part in (("train", "train"), ("dev", "dev"), ("test", "test-gold")):
        files[f"goemotions/{part}.tsv"] = _csv([[text, f"{n % 28},27", f"{part}{n}"] for n, text in posts()], "\t")
        for language in ("en", "es"):
            files[f"semeval2018_ec/2018-E-c-{language.title()}-{semeval_part}.txt"] = _csv(
                [["ID", "Tweet", *readers.SEMEVAL_EMOTIONS]]
                + [[f"{part}{n}", '"' * (n % 7 == 0) + text, *marks(readers.SEMEVAL_EMOTIONS)] for n, text in posts()],
                "\t",
                quoted=False,
            )
            files[f"hateval/hateval2019_{language}_{part}.csv"] = _csv(
                [["id", "text", "HS", "TR", "AG"]]
                + [
                    [f"{part}{n}", text, *((1, n // 3 % 2, n // 6 % 2) if n % 3 == 0 else (0, 0, 0))]
                    for n, text in posts()
                ]
            )
    kinds = [("OFF", "TIN", "IND"), ("OFF", "TIN", "GRP"), ("OFF", "UNT", "NULL"), ("NOT", "NULL", "NULL")]
    files["olid/olid-training-v1.0.tsv"] = _csv(
        [["id", "tweet", "subtask_a", "subtask_b", "subtask_c"]]
        + [[n, f'{text} "x"', *kinds[n % 4]] for n, text in posts()],
        "\t",
    )
    files["olid/testset-levela.tsv"] = _csv([["id", "tweet"], *posts(ROWS)], "\t")
    for place, level in enumerate("abc"):
        labels = [[n, kinds[n % 4][place]] for n in range(ROWS, 2 * ROWS)]
        files[f"olid/labels-level{level}.csv"] = _csv([row for row in labels if row[1] != "NULL"])
    for name, id_column in (
        ("hatecheck/test_suite_cases.csv", "case_id"),
        ("multilingual_hatecheck/hatecheck_cases_final_spanish.csv", "mhc_case_id"),
    ):
        files[name] = _csv(
            [[id_column, "functionality", "test_case", "label_gold", "target_ident", "templ_id"]]
            + [
                [
                    n,
                    f"f{n % 3}",
                    text,
                    "non-hateful" if n % 3 else "hateful",
                    ("women", "Jews")[n // 3 % 2],
                    f"{n % 3}-{n // 6}",
                ]
                for n, text in posts()
            ]
        )
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root
