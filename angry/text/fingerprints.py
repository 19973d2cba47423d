"""What stays the same when a post is copied."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import regex

from angry.text.patterns import HANDLE, RETWEET, URL, repair

CUT_SHORT = "\0"
_NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_ELLIPSIS = re.compile(r"(…|\.\.\.)\W*$")
_LAST_FRAGMENT = re.compile(r"\S*…\W*$")
_SHORTEST_PREFIX = 50  # letters; shorter openings are shared by unrelated posts


def fingerprint(text: str) -> str:
    """Equal for posts that differ only in retweet marks, handles, links, case, spacing or symbols."""
    text = repair(text)
    cut = bool(RETWEET.search(text) and _ELLIPSIS.search(text[-8:]))
    if cut:  # the last word may be half a link
        text = text[:-40] + _LAST_FRAGMENT.sub("", text[-40:])
    content = unicodedata.normalize("NFKC", HANDLE.sub(" ", URL.sub(" ", RETWEET.sub(" ", text)))).casefold()
    letters = _NOT_A_WORD.sub("", content.replace("\ufe0f", ""))
    if cut and len(letters) >= _SHORTEST_PREFIX:
        return letters + CUT_SHORT
    # A post with no words is told from others by its symbols, or failing those by its handles and links.
    return letters or "".join(content.split()).strip(":") or text.strip()


def _hashes(keys: Iterable[str]) -> np.ndarray:
    """64-bit numbers, from which no post can be read back."""
    digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), dtype="<i8").astype(np.int64)


def remember(texts: Iterable[str], split: str) -> np.ndarray:
    """Hashes of the posts, and of their openings, which is all that a retweet cut short shares with its original."""
    keys = set(map(fingerprint, texts))
    openings = (f"{key[:_SHORTEST_PREFIX]} {key.endswith(CUT_SHORT)}" for key in keys if len(key) >= _SHORTEST_PREFIX)
    return _hashes(f"{split} {key}" for key in (*keys, *openings))


def recognise(texts: Iterable[str], split: str, remembered: np.ndarray, by_opening: bool = True) -> np.ndarray:
    """Which posts are copies of remembered ones. Openings count only where one of the two was cut short."""
    keys = list(map(fingerprint, texts))
    forms = [keys]
    if by_opening:
        forms.append([f"{key[:_SHORTEST_PREFIX]} True" for key in keys])
        forms.append([f"{key[:_SHORTEST_PREFIX]} False" if key.endswith(CUT_SHORT) else key for key in keys])
    return np.any([np.isin(_hashes(f"{split} {key}" for key in form), remembered) for form in forms], axis=0)
