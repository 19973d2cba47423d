"""Recipes that clean a post before it is tokenised."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import PurePath
from typing import Any

import emoji
import regex
import simplemma

from angry.core.errors import AngryError, check_choice
from angry.text.patterns import HANDLE, HASHTAG, URL, encodable, repair

NormalizerSpec = str | dict[str, Any]
"""A recipe's name, or ``{"name": ..., option: value}``."""

_CAMEL_CASE = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|_")
_EYES_AND_NOSE = r"(?<!\w)[8:=;]['`-]?"
_GLOVE_TAGS = [
    (re.compile(pattern), tag)
    for pattern, tag in [
        (r"<3+(?!\d)", " <heart> "),
        (_EYES_AND_NOSE + r"[)dD]+(?!\w)|(?<!\S)\(['`-]?[:=;](?!\S)", " <smile> "),
        (_EYES_AND_NOSE + r"[pP]+(?!\w)", " <lolface> "),
        (_EYES_AND_NOSE + r"\(+(?!\w)|(?<!\S)\)['`-]?[:=;](?!\S)", " <sadface> "),
        (_EYES_AND_NOSE + r"[/|l*](?!\w)", " <neutralface> "),
        (r"[-+]?\d+(?:[.,:]\d+)*", " <number> "),
        (r"([!?.])[!?.]+", r" \1 <repeat> "),
    ]
]
_ELONGATED = re.compile(r"([^\W\d_])\1{2,}+\b")
_ALL_CAPITALS = regex.compile(r"\b\p{Lu}{2,}\b")
_LAUGHTER = re.compile(r"\b(?=[ja]*?jaj|[ja]*?aja[ja])[ja]{4,}\b", re.IGNORECASE)


def _split_hashtags(text: str, marker: str) -> str:
    return HASHTAG.sub(lambda tag: f" {marker} {_CAMEL_CASE.sub(' ', tag[1]).lower()} ", text)


def _cut_repeats(text: str, keep: int) -> str:
    return re.sub(rf"(\D)\1{{{keep},}}", r"\1" * keep, text)


def _name_emoji(text: str, language: str, marker: str = "") -> str:
    def name(_: str, data: dict[str, Any]) -> str:
        return f" {marker} {data.get(language, data['en']).strip(':').replace('_', ' ')} {marker} "

    return text if text.isascii() else emoji.replace_emoji(text, name)


def _tweet(text: str, options: "Normalizer") -> str:
    return _name_emoji(HANDLE.sub("@user", URL.sub(" http ", text)), options.language)


def _glove_twitter(text: str, options: "Normalizer") -> str:
    text = _split_hashtags(HANDLE.sub(" <user> ", URL.sub(" <url> ", text)), "<hashtag>")
    for pattern, tag in _GLOVE_TAGS:
        text = pattern.sub(tag, text)
    return _ELONGATED.sub(r"\1 <elong> ", _ALL_CAPITALS.sub(r"\g<0> <allcaps> ", text)).lower()


def _robertuito(text: str, options: "Normalizer") -> str:
    text = _split_hashtags(HANDLE.sub("@usuario", URL.sub(" url ", text)), "hashtag")
    return _name_emoji(_LAUGHTER.sub("jaja", _cut_repeats(text, keep=3)), "es", marker="emoji")


def _plain(text: str, options: "Normalizer") -> str:
    text = re.sub("['\u2019]", "", URL.sub(" ", text).lower())
    return regex.sub(r"[^\p{L}\p{M}\p{N}]|[\ufe0f\u20e3]", " ", text)


def _classic(text: str, options: "Normalizer") -> str:
    text = _cut_repeats(_plain(text, options), keep=2)
    if options.english_only:
        text = text.encode("ascii", "ignore").decode()
    stop_words = _stop_words(options)
    words = [word for word in text.split() if word not in stop_words]
    lemmas = (simplemma.lemmatize(word, lang=options.language).lower() for word in words)
    return " ".join(lemma for lemma in lemmas if lemma not in stop_words)


@lru_cache
def _stop_words(options: "Normalizer") -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

    own = frozenset(_plain(" ".join(options.stop_words), options).split())
    return own | ENGLISH_STOP_WORDS if options.language == "en" else own


_RECIPES: dict[str, Callable[[str, "Normalizer"], str]] = {
    "tweet": _tweet,
    "glove_twitter": _glove_twitter,
    "robertuito": _robertuito,
    "plain": _plain,
    "classic": _classic,
}
NAMES = (*_RECIPES, "none")


@dataclass(frozen=True)
class Normalizer:
    """Call it on a post.

    Attributes:
        name: The recipe.
        language: ``en``, ``es`` or ``it``: for emoji names in ``tweet`` and lemmas in ``classic``.
        stop_words: More words for ``classic`` to remove.
        english_only: Makes ``classic`` remove characters outside ASCII.
    """

    name: str = "tweet"
    language: str = "en"
    stop_words: tuple[str, ...] = ()
    english_only: bool = False

    @classmethod
    def from_spec(cls, spec: NormalizerSpec | None, encoder: str = "") -> "Normalizer":
        """With no ``spec``, picks the recipe that suits ``encoder``."""
        if spec is None:
            spec = "robertuito" if "robertuito" in str(PurePath(encoder).parts[-2:]).lower() else "tweet"
        options = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
        for key in options:
            check_choice("normalizer option", key, [field.name for field in fields(cls)])
        stop_words = options.pop("stop_words", ())
        return cls(**options, stop_words=(stop_words,) if isinstance(stop_words, str) else tuple(map(str, stop_words)))

    def __post_init__(self) -> None:
        check_choice("normalizer", self.name, NAMES)
        check_choice("normalizer language", self.language, ("en", "es", "it"))
        if self.name != "classic" and (self.stop_words or self.english_only):
            raise AngryError("stop_words and english_only are options of the classic normalizer. Add name: classic.")
        emoji.config.load_language("es" if self.name == "robertuito" else self.language)

    def __call__(self, text: str) -> str:
        return _normalize(self, text)


# Every branch of a model, in every epoch, asks for the same posts.
@lru_cache(maxsize=2**16)
def _normalize(normalizer: Normalizer, text: str) -> str:
    if normalizer.name == "none":
        return encodable(text)
    return " ".join(_RECIPES[normalizer.name](repair(text), normalizer).split())
