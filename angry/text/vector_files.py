"""Readers for GloVe, word2vec, fastText and torchtext vector files."""

import pickle
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from angry.core.errors import AngryError, first_line

Entries = Iterable[tuple[str, np.ndarray]]


def read_vector_file(path: Path, binary: bool = False) -> tuple[list[str], np.ndarray]:
    """Words and their rows. A repeated word keeps its first vector, as in gensim."""
    read = _word2vec_binary if binary else _torchtext if path.suffix == ".pt" else _text
    table: dict[str, np.ndarray] = {}
    try:
        for word, vector in read(path):
            table.setdefault(word, vector)
        if not table:
            raise ValueError("it is empty")
        matrix = np.stack(list(table.values()), dtype=np.float32)
        if not np.isfinite(matrix).all():
            raise ValueError("it holds NaN or infinity")
    except (ValueError, TypeError, OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise AngryError(
            f"Cannot read word vectors from {path}: {first_line(error)}. "
            "Use a whole GloVe, word2vec or fastText .vec file, plain or gzipped."
        ) from error
    return list(table), matrix


def _text(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    # gensim's own parser fails on tokens that hold spaces, such as ". . ." in glove.840B.
    from gensim.utils import open as open_compressed

    width = promised = count = 0
    with open_compressed(str(path), "rt", encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for number, raw in enumerate(lines, start=1):
            line = raw.rstrip(" \t\r\n").replace("\t", " ")
            if not line:
                continue
            if not width and (header := re.fullmatch(r"(\d+) (\d+)", line)):
                promised, width = int(header[1]), int(header[2])
                continue
            width = width or _trailing_numbers(line)
            word, *values = line.rsplit(" ", width)
            if not values or len(values) != width or (" " in word and _is_number(word.rsplit(" ")[-1], decimal=True)):
                raise ValueError(f"line {number} is not a word followed by {width or 'some'} numbers")
            try:
                yield word, np.array(values, dtype=np.float32)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from error
            count += 1
    if count < promised:
        raise ValueError(f"its header promises {promised} words, but it ends after {count}")


def _trailing_numbers(line: str) -> int:
    fields = line.split(" ")[:0:-1]
    return next((count for count, field in enumerate(fields) if not _is_number(field)), len(fields))


def _is_number(field: str, decimal: bool = False) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", field)) and (not decimal or "." in field)


def _word2vec_binary(path: Path) -> Entries:
    from gensim.models import KeyedVectors

    table = KeyedVectors.load_word2vec_format(str(path), binary=True)
    return zip(table.index_to_key, table.vectors, strict=True)


def _torchtext(path: Path) -> Entries:
    import torch

    words, _, matrix, _ = torch.load(path, weights_only=True)
    return zip(words, np.asarray(matrix), strict=True)
