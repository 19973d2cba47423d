"""Finding the posts that are copies of one another."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import regex
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from angry.text.patterns import HANDLE, RETWEET, URL, repair

_NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_CUT_SHORT = "\0"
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
        return letters + _CUT_SHORT
    # A post with no words is told from others by its symbols, or failing those by its handles and links.
    return letters or "".join(content.split()).strip(":") or text.strip()


def copies(fingerprints: Sequence[str]) -> np.ndarray:
    """A number per post, equal for copies. A retweet that was cut short joins the posts that it begins."""
    distinct = set(fingerprints)
    roots: dict[str, str] = {}
    if any(key.endswith(_CUT_SHORT) for key in distinct):
        prefix = None
        for key in sorted(distinct, key=lambda key: (key.removesuffix(_CUT_SHORT), -len(key))):
            if prefix is not None and key.startswith(prefix):
                roots[key] = prefix + _CUT_SHORT
            else:
                prefix = key[:-1] if key.endswith(_CUT_SHORT) else None
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(roots.get(key, key), len(numbers)) for key in fingerprints], dtype=np.int64)


def clusters(fingerprints: Sequence[str], groups: Sequence[str]) -> np.ndarray:
    """A number per post, equal for posts that are linked through copies or a shared group."""
    copy = copies(fingerprints)
    grouped = np.flatnonzero([group != "" for group in groups])
    group = len(copy) + pd.factorize(np.array(groups, dtype=object)[grouped])[0]
    links = coo_array((np.ones(len(grouped)), (copy[grouped], group)), shape=(2 * len(copy),) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][copy])[0]
