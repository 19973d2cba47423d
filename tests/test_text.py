import gzip
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from angry.core.errors import AngryError
from angry.text import vectors as vectors_module
from angry.text.fingerprints import fingerprint, recognise, remember
from angry.text.normalizers import NAMES, Normalizer
from angry.text.vectors import load_vectors
from angry.text.words import split_words


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "tweet",
            "@Bob I do NOT &amp; won't! https://t.co/x &#128514;",
            "@user I do NOT & won't! http face with tears of joy",
        ),
        ("tweet", "I can’t “quite”", 'I can\'t "quite"'),
        ("glove_twitter", "#BuildTheWall", "<hashtag> build the wall"),
        ("glove_twitter", "BAD wayyyy!!!", "bad <allcaps> way <elong> ! <repeat>"),
        (
            "glove_twitter",
            "@a http://x.co 12.5 :) :p :( :| <3",
            "<user> <url> <number> <smile> <lolface> <sadface> <neutralface> <heart>",
        ),
        ("robertuito", "@juan_23 http://x.co #UnaGenialidad", "@usuario url hashtag una genialidad"),
        ("robertuito", "holaaaaaa jajajajaja 🤣", "holaaa jaja emoji cara revolviéndose de la risa emoji"),
        ("plain", "Qué DÍA!\nhttp://x.co 🤣 don't", "qué día dont"),
        ("classic", "The cats were running, sooooo", "cat run soo"),
        ({"name": "classic", "stop_words": ["Cat"], "english_only": True}, "cats dogs 猫", "dog"),
        ("none", " As &amp; is ", " As &amp; is "),
    ],
)
def test_normalizers(name, text, expected):
    assert Normalizer.from_spec(name)(text) == expected


def test_robertuito_chooses_its_own_normalizer():
    assert Normalizer.from_spec(None, "pysentimiento/robertuito-base-uncased").name == "robertuito"
    assert Normalizer.from_spec(None, "google-bert/bert-base-uncased").name == "tweet"


PIECES = st.sampled_from(["&#55357;", "&#0;", "&#9999999;", "@", "#", "RT @a:", "…", "\ud83d", "http://", "Ã©", "🤣"])


@given(st.lists(st.text(st.characters()) | PIECES).map("".join))
def test_no_text_makes_a_normalizer_fail(text):
    for name in NAMES:
        cleaned = Normalizer(name)(text)
        assert all(word.encode() for word in split_words(cleaned))
    assert recognise([text], "train", remember([text], "train")).all()


def test_copies_share_a_fingerprint_and_other_posts_do_not():
    copies = ["You are wrong &amp; rude", "RT @a: you are WRONG & rude http://t.co/1", "@b You are wrong & rude!!"]
    assert len(set(map(fingerprint, copies))) == 1
    assert len(set(map(fingerprint, [copies[0], "You are right & rude", "🤣", "☹", "@a", "@b"]))) == 6


def test_a_retweet_cut_short_and_its_original_recognise_each_other():
    post = "the quick brown fox jumps over the lazy dog and then runs far into the woods to rest a while"
    cut, other = f"RT @a: {post[:80]}…", post[:80] + " quite another ending"
    assert list(recognise([cut, other, "the quick"], "train", remember([post], "train"))) == [True, False, False]
    assert recognise([post], "train", remember([cut], "train")).all()
    assert not recognise([post], "train", remember([post], "val")).any()


ODD_WORDS = ["the", "\x85", "a\xa0b", ". . .", "the", "1", "é"]


@pytest.mark.parametrize("header", ["", "7 2\n"], ids=["glove", "word2vec"])
@pytest.mark.parametrize("suffix", [".txt", ".vec.gz"])
@pytest.mark.parametrize("end", ["\n", " \r\n"])
def test_odd_tokens_load_with_the_right_vectors(header, suffix, end):
    content = (header + "".join(f"{word} {row}.5 -1{end}" for row, word in enumerate(ODD_WORDS))).encode()
    Path(f"v{suffix}").write_bytes(gzip.compress(content) if suffix.endswith("gz") else content)
    loaded = load_vectors(f"v{suffix}")
    assert dict(zip(loaded.words, loaded.matrix[:, 0], strict=True)) == {w: ODD_WORDS.index(w) + 0.5 for w in ODD_WORDS}


@pytest.mark.parametrize("name", ["v.bin", "v.bin.gz"])
def test_word2vecs_binary_format_loads(name):
    rows = {"the": [0.5, -1], "é": [2, 3]}
    content = b"2 2\n" + b"".join(f"{word} ".encode() + np.float32(row).tobytes() + b"\n" for word, row in rows.items())
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    loaded = load_vectors(name)
    assert dict(zip(loaded.words, loaded.matrix.tolist(), strict=True)) == rows


def test_vectors_are_parsed_once_and_again_when_the_file_changes(monkeypatch):
    Path("v.txt").write_text("a 1 2\n")
    load_vectors("v.txt")
    with monkeypatch.context() as patch:
        patch.delattr(vectors_module, "read_vector_file")
        assert load_vectors("v.txt").words == ["a"]
    time.sleep(0.01)
    Path("v.txt").write_text("b 1 2\n")
    assert load_vectors("v.txt").words == ["b"]


def test_torchtexts_cache_is_found_by_name():
    Path(".vector_cache").mkdir()
    torch.save((["a", "b"], {"a": 0, "b": 1}, torch.eye(2), 2), ".vector_cache/glove.6B.300d.txt.pt")
    np.testing.assert_array_equal(load_vectors("glove.6B.300d").subset(["b"]).matrix, [[0, 1]])


def test_a_name_is_downloaded_once_under_gensims_name(monkeypatch):
    Path("fetched.gz").write_bytes(gzip.compress(b"1 2\na 1 2\n"))
    asked = []
    monkeypatch.setattr("gensim.downloader.load", lambda name, return_path: asked.append(name) or "fetched.gz")
    assert load_vectors("glove.twitter.27B.200d").words == load_vectors("glove-twitter-200").words == ["a"]
    assert asked == ["glove-twitter-200"]


@pytest.mark.parametrize(
    ("content", "cause"), [("", "empty"), ("a 1 2\nb 1\n", "line 2"), ("3 2\na 1 2\n", "promises 3")]
)
def test_a_broken_vector_file_is_named(content, cause):
    Path("v.txt").write_text(content)
    with pytest.raises(AngryError, match=cause):
        load_vectors("v.txt")
