"""The parts of a post that normalisers and duplicate detection both look for."""

import html
import re
import unicodedata

import ftfy

# URL and @URL are the placeholders in OLID and MLMA.
URL = re.compile(r"(?i:https?://\S*|\bwww\.\S+|\bpic\.twitter\.com/\S+)|@?\bURL\b")
HANDLE = re.compile(r"(?<!\w)@\w+")
HASHTAG = re.compile(r"(?<!\w)#(\w+)")
RETWEET = re.compile(r"\bRT\s*(?=@\w)", re.IGNORECASE)

# html.unescape alone would also rewrite "this&not that", and fails on very long numbers.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")


def encodable(text: str) -> str:
    """Without lone surrogates, which tokenisers and files reject."""
    return text if text.isascii() else ftfy.fixes.fix_surrogates(text)


def repair(text: str) -> str:
    """Undoes what transport did to a post: HTML entities, mojibake, decomposed accents and curled quotes."""
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", ftfy.fixes.uncurl_quotes(ftfy.fix_encoding(encodable(text))))
