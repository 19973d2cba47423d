"""The word tokeniser."""

import regex

# GloVe's conventions: "don't" is "do n't", and glove.twitter has tags such as <user>.
_WORD = regex.compile(r"<[a-z]+>|\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|\S")


def split_words(text: str) -> list[str]:
    """Lower-case words, with each punctuation mark and emoji as a word of its own."""
    return _WORD.findall(text.lower().replace("\u2019", "'"))
